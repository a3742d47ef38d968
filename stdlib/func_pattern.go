package stdlib

// Functions that are driven by a regular expression or a format. Each works out
// how large its result may be before it builds it.

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"
	ctylib "github.com/zclconf/go-cty/cty/function/stdlib"

	"dzplan/internal/types"
	"dzplan/internal/values"
	"dzplan/internal/verbs"
)

func patternFuncs() []*Function {
	matching := []Param{textParam("pattern"), textParam("string")}
	formatting := []Param{textParam("format"), param("values", types.Any).variadic().optional().orNull()}
	return []*Function{
		{
			Name: "regex",
			Doc: "The first match of a pattern: its text, a list of its groups, " +
				"or an object of its named groups. No match is an error.",
			Params: matching, returns: types.Any, impl: ctylib.RegexFunc.Call,
		},
		{
			Name: "regexall", Doc: "Every match of a pattern, each as `regex` gives it.",
			Params: matching, returns: anyList, impl: regexAll,
		},
		{
			Name: "replace",
			Doc: "The string with every occurrence replaced. A search between slashes is a regular expression, " +
				"whose groups are $1, $2 and so on.",
			Params: []Param{textParam("string"), textParam("search"), textParam("replacement")}, returns: types.String,
			impl: replace,
		},
		{
			Name: "format", Doc: "The values as a format lays them out, with verbs such as %s, %d, %.2f, %q and %v.",
			Params: formatting, returns: types.String, impl: format,
		},
		{
			Name:   "formatlist",
			Doc:    "`format` for each position of the lists among the values, which must be equally long.",
			Params: formatting, returns: texts, impl: formatList,
		},
	}
}

// matches returns the places of re's groups in s, for every match.
func matches(re *regexp.Regexp, s string) ([][]int, error) {
	most := maxElems / (re.NumSubexp() + 1)
	found := re.FindAllStringSubmatchIndex(s, most+1)
	if len(found) > most {
		return nil, values.ErrTooLarge
	}
	return found, nil
}

func regexAll(args []cty.Value) (cty.Value, error) {
	re, err := regexp.Compile(args[0].AsString())
	if err != nil {
		return cty.NilVal, &ArgError{0, err}
	}
	if s := args[1].AsString(); checkSize(0, len(s), values.ElemSize*(re.NumSubexp()+1)) != nil {
		if _, err := matches(re, s); err != nil {
			return cty.NilVal, err
		}
	}
	return ctylib.RegexAllFunc.Call(args)
}

func replace(args []cty.Value) (cty.Value, error) {
	s := args[0].AsString()
	search := args[1].AsString()
	replacement := args[2].AsString()
	if len(search) < 2 || search[0] != '/' || search[len(search)-1] != '/' {
		if err := checkSize(len(s), strings.Count(s, search), len(replacement)-len(search)); err != nil {
			return cty.NilVal, err
		}
		return cty.StringVal(strings.ReplaceAll(s, search, replacement)), nil
	}
	re, err := regexp.Compile(search[1 : len(search)-1])
	if err != nil {
		return cty.NilVal, &ArgError{1, err}
	}
	found, err := matches(re, s)
	if err != nil {
		return cty.NilVal, err
	}
	var out []byte
	done := 0
	groups := strings.Count(replacement, "$")
	for _, m := range found {
		if err := checkSize(len(out), groups, m[1]-m[0]); err != nil {
			return cty.NilVal, err
		}
		out = re.ExpandString(append(out, s[done:m[0]]...), replacement, s, m)
		done = m[1]
	}
	return cty.StringVal(string(out) + s[done:]), nil
}

func format(args []cty.Value) (cty.Value, error) {
	size := 0
	for _, verb := range verbs.Parse(args[0].AsString()) {
		if verb.Arg < 1 || verb.Arg >= len(args) {
			return cty.NilVal, argErrorf(0, "there is no value for %s", verb.Text)
		}
		v := args[verb.Arg]
		if verb.WantsNumber() && v.Type() == cty.String && !v.IsNull() {
			if _, err := values.ParseNumber(v.AsString()); err != nil { // cty would write out 1e999999999
				return cty.NilVal, &ArgError{verb.Arg, err}
			}
		}
		width, _ := strconv.ParseInt(verb.Width, 10, 30) // these saturate
		precision, _ := strconv.ParseInt(verb.Precision, 10, 30)
		size += int(width+precision) + values.Size(v)
		if size > values.MaxSize {
			return cty.NilVal, values.ErrTooLarge
		}
	}
	args = slices.Clone(args)
	for i, arg := range args {
		if !arg.Type().IsPrimitiveType() {
			var err error
			args[i], err = withoutPatches(arg)
			if err != nil {
				return cty.NilVal, &ArgError{i, err}
			}
		}
		if args[i].IsNull() {
			args[i] = cty.NullVal(cty.String) // for an untyped null, cty gives an unknown result
		}
	}
	return ctylib.FormatFunc.Call(args)
}

// withoutPatches puts each patch's path in its place.
func withoutPatches(v cty.Value) (cty.Value, error) {
	data, err := values.Encode(v)
	if err != nil {
		return cty.NilVal, err
	}
	return values.Decode(types.Any, data)
}

func formatList(args []cty.Value) (cty.Value, error) {
	lists := map[int][]cty.Value{}
	rows := 1
	for i, arg := range args {
		if !values.IsSequence(arg) {
			continue
		}
		if len(lists) > 0 && arg.LengthInt() != rows {
			return cty.NilVal, &ArgError{i, errors.New("the lists differ in length")}
		}
		lists[i] = arg.AsValueSlice()
		rows = arg.LengthInt()
	}
	lines := make([]cty.Value, rows)
	size := 0
	for row := range lines {
		for i, list := range lists {
			args[i] = list[row]
		}
		var err error
		lines[row], err = format(args)
		if err != nil {
			return cty.NilVal, err
		}
		size += values.Size(lines[row])
		if size > values.MaxSize {
			return cty.NilVal, values.ErrTooLarge
		}
	}
	return cty.TupleVal(lines), nil
}
