package plantest

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"dzplan/internal/spell"
	"dzplan/internal/values"
)

// A wanted value is a literal in which a matcher, such as contains("x"), may
// stand anywhere. An object is compared on the keys that it names, unless it
// names none; a list is compared whole.

// A matcher is a call of one of the functions below.
type matcher struct {
	name    string
	args    []cty.Value
	accepts func(got cty.Value) bool
}

var matcherType = sync.OnceValue(func() cty.Type { return cty.Capsule("matcher", reflect.TypeFor[matcher]()) })

type predicate = func(got cty.Value) bool

func matchers() map[string]function.Function {
	builders := map[string]func(args []cty.Value) (predicate, error){
		"contains": func(args []cty.Value) (predicate, error) { return containing(args, true) },
		"lacks":    func(args []cty.Value) (predicate, error) { return containing(args, false) },
		"matches":  matching,
		"count":    counting,
		"between":  between,
		"all": func(args []cty.Value) (predicate, error) {
			return func(got cty.Value) bool {
				return !slices.ContainsFunc(args, func(want cty.Value) bool { return compare("", want, got) != nil })
			}, nil
		},
	}
	functions := map[string]function.Function{}
	for name, build := range builders {
		anything := function.Parameter{Name: "value", Type: cty.DynamicPseudoType}
		functions[name] = function.New(&function.Spec{
			Params: []function.Parameter{anything}, VarParam: &anything, Type: function.StaticReturnType(matcherType()),
			Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
				accepts, err := build(args)
				return cty.CapsuleVal(matcherType(), &matcher{name, args, accepts}), err
			},
		})
	}
	return functions
}

// containing tests whether a text has each of some parts, or a list each of some elements.
func containing(parts []cty.Value, present bool) (predicate, error) {
	if slices.ContainsFunc(parts, func(part cty.Value) bool { return isText(part) && part.AsString() == "" }) {
		return nil, errors.New("every text holds the empty one")
	}
	return func(got cty.Value) bool {
		for _, part := range parts {
			var found bool
			switch {
			case isText(got) && isText(part):
				found = strings.Contains(got.AsString(), part.AsString())
			case values.IsSequence(got):
				equal := func(elem cty.Value) bool { return compare("", part, elem) == nil }
				found = slices.ContainsFunc(got.AsValueSlice(), equal)
			default:
				return false
			}
			if found != present {
				return false
			}
		}
		return true
	}, nil
}

func matching(args []cty.Value) (predicate, error) {
	if len(args) != 1 || !isText(args[0]) {
		return nil, errors.New("it takes one regular expression")
	}
	re, err := regexp.Compile(args[0].AsString())
	return func(got cty.Value) bool { return isText(got) && re.MatchString(got.AsString()) }, err
}

func counting(args []cty.Value) (predicate, error) {
	if len(args) != 1 {
		return nil, errors.New("it takes one number")
	}
	return func(got cty.Value) bool {
		return (values.IsSequence(got) || values.IsMapping(got)) &&
			compare("", args[0], cty.NumberIntVal(int64(got.LengthInt()))) == nil
	}, nil
}

func between(args []cty.Value) (predicate, error) {
	least, ok1 := magnitude(args[0])
	most, ok2 := magnitude(args[len(args)-1])
	if len(args) != 2 || !ok1 || !ok2 {
		return nil, errors.New("it takes two numbers or two durations")
	}
	return func(got cty.Value) bool {
		n, ok := magnitude(got)
		return ok && got.Type() == args[0].Type() && least <= n && n <= most
	}, nil
}

// magnitude reads a number or a duration.
func magnitude(v cty.Value) (float64, bool) {
	if isText(v) {
		span, err := time.ParseDuration(v.AsString())
		return span.Seconds(), err == nil
	}
	if v.IsNull() || v.Type() != cty.Number {
		return 0, false
	}
	n, _ := v.AsBigFloat().Float64()
	return n, true
}

func isText(v cty.Value) bool { return !v.IsNull() && v.Type() == cty.String }

// A mismatch is one part of a value that is not as wanted.
type mismatch struct {
	path, want, got string
	detail          string // a text too long for one line, or a hint
}

func compare(path string, want, got cty.Value) (found []mismatch) {
	switch {
	case !want.IsNull() && want.Type() == matcherType():
		if want.EncapsulatedValue().(*matcher).accepts(got) {
			return nil
		}
	case values.IsMapping(want) && values.IsMapping(got) && want.LengthInt() > 0:
		for _, key := range values.Keys(want) {
			wanted, _ := values.Member(want, key)
			if member, ok := values.Member(got, key); ok {
				found = append(found, compare(path+selector(key), wanted, member)...)
			} else {
				hint := spell.Hint(key, values.Keys(got))
				found = append(found, mismatch{path + selector(key), show(wanted), "no such key", hint})
			}
		}
		return found
	case values.IsSequence(want) && values.IsSequence(got) && want.LengthInt() == got.LengthInt():
		elems := got.AsValueSlice()
		for i, wanted := range want.AsValueSlice() {
			found = append(found, compare(fmt.Sprintf("%s[%d]", path, i), wanted, elems[i])...)
		}
		return found
	case values.Same(want, got):
		return nil
	}
	const longest = 80
	m := mismatch{path: path, want: show(want), got: show(got)}
	if len(m.got) > longest && isText(got) {
		m.got = "this text:"
		m.detail = got.AsString()
	}
	return []mismatch{m}
}

func selector(key string) string {
	if strings.ContainsAny(key, "./ ") {
		return "[" + strconv.Quote(key) + "]"
	}
	return "." + key
}

// show writes a value as a test would.
func show(v cty.Value) string {
	list := func(elems []cty.Value) string {
		var shown []string
		for _, elem := range elems {
			shown = append(shown, show(elem))
		}
		return strings.Join(shown, ", ")
	}
	switch {
	case v.IsNull():
		return "null"
	case v.Type() == matcherType():
		m := v.EncapsulatedValue().(*matcher)
		return m.name + "(" + list(m.args) + ")"
	case isText(v):
		return strconv.Quote(v.AsString())
	case values.IsSequence(v):
		return "[" + list(v.AsValueSlice()) + "]"
	case values.IsMapping(v):
		var fields []string
		for _, key := range values.Keys(v) {
			member, _ := values.Member(v, key)
			fields = append(fields, strings.Trim(selector(key), ".[]")+" = "+show(member))
		}
		return "{" + strings.Join(fields, ", ") + "}"
	}
	encoded, err := values.Encode(v)
	if err != nil {
		return "infinity" // which alone has no JSON
	}
	return string(encoded)
}
