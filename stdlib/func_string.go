package stdlib

import (
	"path"
	"strings"

	"github.com/zclconf/go-cty/cty"
	ctylib "github.com/zclconf/go-cty/cty/function/stdlib"

	"dzplan/internal/types"
	"dzplan/internal/values"
)

func stringFuncs() []*Function {
	one := []Param{textParam("string")}
	return []*Function{
		textFunc("lower", "The string in lower case.", strings.ToLower),
		textFunc("upper", "The string in upper case.", strings.ToUpper),
		textFunc("trimspace", "The string without white space at either end.", strings.TrimSpace),
		textFunc("chomp", "The string without line ends at its end.", func(s string) string {
			return strings.TrimRight(s, "\r\n")
		}),
		textFunc("basename", "The last part of a slash-separated path.", path.Base),
		textFunc("dirname", "All but the last part of a slash-separated path.", path.Dir),
		{
			Name: "title", Doc: "The string with each word's first letter in upper case.",
			Params: one, returns: types.String, impl: ctylib.TitleFunc.Call,
		},
		{
			Name: "strrev", Doc: "The string's characters in reverse order.",
			Params: one, returns: types.String, impl: ctylib.ReverseFunc.Call,
		},
		trimFunc("trim", "The string without any of the given characters at either end.", "characters", strings.Trim),
		trimFunc("trimprefix", "The string without the prefix, if it has it.", "prefix", strings.TrimPrefix),
		trimFunc("trimsuffix", "The string without the suffix, if it has it.", "suffix", strings.TrimSuffix),
		testFunc("startswith", "Whether the string starts with the prefix.", "prefix", strings.HasPrefix),
		testFunc("endswith", "Whether the string ends with the suffix.", "suffix", strings.HasSuffix),
		testFunc("strcontains", "Whether the string holds the substring.", "substring", strings.Contains),
		{
			Name: "substr",
			Doc: "Part of a string, in characters. A negative offset counts from the end, " +
				"and a length of -1 takes the rest.",
			Params: []Param{textParam("string"), numberParam("offset"), numberParam("length")}, returns: types.String,
			impl: ctylib.SubstrFunc.Call,
		},
		{
			Name: "indent", Doc: "The string with spaces before every line but the first.",
			Params: []Param{numberParam("spaces"), textParam("string")}, returns: types.String, impl: indent,
		},
		{
			Name: "join", Doc: "The lists' strings with a separator between them.",
			Params:  []Param{textParam("separator"), param("lists", texts).variadic()},
			returns: types.String, impl: join,
		},
		{
			Name: "split", Doc: "The pieces of a string between separators.",
			Params: []Param{textParam("separator"), textParam("string")}, returns: texts, impl: split,
		},
	}
}

func textFunc(name, doc string, f func(string) string) *Function {
	return &Function{
		Name: name, Doc: doc, Params: []Param{textParam("string")}, returns: types.String,
		impl: func(args []cty.Value) (cty.Value, error) { return cty.StringVal(f(args[0].AsString())), nil },
	}
}

func trimFunc(name, doc, second string, f func(s, t string) string) *Function {
	return &Function{
		Name: name, Doc: doc, Params: []Param{textParam("string"), textParam(second)}, returns: types.String,
		impl: func(args []cty.Value) (cty.Value, error) {
			return cty.StringVal(f(args[0].AsString(), args[1].AsString())), nil
		},
	}
}

func testFunc(name, doc, second string, f func(s, t string) bool) *Function {
	return &Function{
		Name: name, Doc: doc, Params: []Param{textParam("string"), textParam(second)}, returns: types.Bool,
		impl: func(args []cty.Value) (cty.Value, error) {
			return cty.BoolVal(f(args[0].AsString(), args[1].AsString())), nil
		},
	}
}

func indent(args []cty.Value) (cty.Value, error) {
	spaces, err := intArg(args, 0)
	if err != nil {
		return cty.NilVal, err
	}
	if spaces < 0 {
		return cty.NilVal, argErrorf(0, "must not be negative")
	}
	s := args[1].AsString()
	if err := checkSize(len(s), max(strings.Count(s, "\n"), 1), spaces); err != nil {
		return cty.NilVal, err
	}
	return cty.StringVal(strings.ReplaceAll(s, "\n", "\n"+strings.Repeat(" ", spaces))), nil
}

func join(args []cty.Value) (cty.Value, error) {
	separator := args[0].AsString()
	var pieces []string
	size := 0
	for _, list := range args[1:] {
		for _, s := range stringsOf(list) {
			pieces = append(pieces, s)
			size += len(s)
		}
		if err := checkSize(size, len(pieces)-1, len(separator)); err != nil || len(pieces) > maxElems {
			return cty.NilVal, values.ErrTooLarge
		}
	}
	return cty.StringVal(strings.Join(pieces, separator)), nil
}

func split(args []cty.Value) (cty.Value, error) {
	separator, s := args[0].AsString(), args[1].AsString()
	if strings.Count(s, separator) > maxElems {
		return cty.NilVal, values.ErrTooLarge
	}
	return stringsVal(strings.Split(s, separator)), nil
}
