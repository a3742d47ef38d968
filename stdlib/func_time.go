package stdlib

import (
	"time"

	"github.com/zclconf/go-cty/cty"
	ctylib "github.com/zclconf/go-cty/cty/function/stdlib"

	"dzplan/internal/types"
)

func timeFuncs() []*Function {
	return []*Function{
		{
			Name: "formatdate",
			Doc: "An RFC 3339 timestamp in a format such as \"YYYY-MM-DD hh:mm ZZZ\". " +
				"Literal text goes in single quotes.",
			Params: []Param{textParam("format"), textParam("timestamp")}, returns: types.String,
			impl: ctylib.FormatDateFunc.Call,
		},
		{
			Name: "timeadd", Doc: "An RFC 3339 timestamp plus a duration such as \"1h30m\" or \"-10s\".",
			Params: []Param{textParam("timestamp"), textParam("duration")}, returns: types.String, impl: timeAdd,
		},
		{
			Name: "timecmp", Doc: "-1, 0 or 1 as the first RFC 3339 timestamp is before, at or after the second.",
			Params: []Param{textParam("first"), textParam("second")}, returns: types.Number, impl: timeCompare,
		},
	}
}

func timeArg(args []cty.Value, i int) (time.Time, error) {
	// time.Parse accepts more than RFC 3339 does, so formatdate's parser checks the text first.
	if _, err := ctylib.FormatDate(cty.StringVal(""), args[i]); err != nil {
		return time.Time{}, argErrorf(i, "%v", err)
	}
	t, err := time.Parse(time.RFC3339, args[i].AsString())
	if err != nil {
		return time.Time{}, &ArgError{i, err}
	}
	return t, nil
}

func timeAdd(args []cty.Value) (cty.Value, error) {
	t, err := timeArg(args, 0)
	if err != nil {
		return cty.NilVal, err
	}
	d, err := time.ParseDuration(args[1].AsString())
	if err != nil {
		return cty.NilVal, argErrorf(1, `want a duration such as "1h30m" (no unit is longer than h), got %.60q`,
			args[1].AsString())
	}
	// time.Parse may choose the machine's zone, whose offset can change within the duration.
	_, offset := t.Zone()
	return cty.StringVal(t.Add(d).In(time.FixedZone("", offset)).Format(time.RFC3339)), nil
}

func timeCompare(args []cty.Value) (cty.Value, error) {
	first, err := timeArg(args, 0)
	if err != nil {
		return cty.NilVal, err
	}
	second, err := timeArg(args, 1)
	if err != nil {
		return cty.NilVal, err
	}
	return cty.NumberIntVal(int64(first.Compare(second))), nil
}
