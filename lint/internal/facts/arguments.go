package facts

// This file finds calls and keys that fail although only a part of their operands is known. It
// calls the function itself, with a valid sample in place of each operand that is not known.

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/values"
	"dzplan/internal/verbs"
	"dzplan/lang/types"
	"dzplan/lint/internal/logic"
	"dzplan/stdlib"
)

func (t tracer) badArguments(e *ir.Expr) []Failure {
	switch {
	case e.Op == ir.OpAttr && e.Args[0].Op != ir.OpStage:
		return t.missingKeys(e, &ir.Expr{Op: ir.OpConst, Value: cty.StringVal(e.Name)})
	case e.Op == ir.OpIndex:
		return t.missingKeys(e, e.Args[1])
	case e.Op != ir.OpCall || len(e.Args) == 0:
		return nil
	}
	const (
		timestamp    = "2000-01-01T00:00:00Z"
		patternFix   = `write the pattern in RE2 syntax; to match a sign such as ( itself, write \\( in a string`
		dateFix      = "use fields such as YYYY, MM, DD, hh and mm, and put other letters in single quotes"
		timestampFix = `write a timestamp as "2024-03-04T17:05:00Z"`
	)
	switch e.Name {
	case "lookup":
		if len(e.Args) == 2 && !hasSpread(e) {
			return t.missingKeys(e, e.Args[1])
		}
	case "format", "formatlist":
		return t.badFormat(e)
	case "regex", "regexall":
		return t.trial(e, "regexall", patternFix, 0, "", "")
	case "replace":
		return t.trial(e, e.Name, patternFix, 1, "", "", "")
	case "formatdate":
		return slices.Concat(t.trial(e, e.Name, dateFix, 0, "", timestamp),
			t.trial(e, e.Name, timestampFix, 1, "", timestamp))
	case "timeadd":
		return slices.Concat(t.trial(e, e.Name, timestampFix, 0, timestamp, "1s"),
			t.trial(e, e.Name, `write the duration in h, m and s, as in "24h"`, 1, timestamp, "1s"))
	case "timecmp":
		return slices.Concat(t.trial(e, e.Name, timestampFix, 0, timestamp, timestamp),
			t.trial(e, e.Name, timestampFix, 1, timestamp, timestamp))
	}
	return nil
}

func (t tracer) constantText(e *ir.Expr) (string, bool) {
	s := t.eval(e)
	if s.shape != constant || s.value.IsNull() || s.value.Type() != cty.String {
		return "", false
	}
	return s.value.AsString(), true
}

// eachConstant visits the constants that a symbol may be, with the condition under which it is.
func (t tracer) eachConstant(s *symbol, where logic.Formula, visit func(cty.Value, logic.Formula)) {
	switch {
	case where == logic.False:
	case s.shape == choice:
		t.eachConstant(s.parts[0], t.And(where, s.formula), visit)
		t.eachConstant(s.parts[1], t.And(where, logic.Not(s.formula)), visit)
	case s.shape == constant && !s.value.IsNull():
		visit(s.value, where)
	}
}

// trial calls a function with argument i of a call, where that is a constant, and otherwise with samples.
func (t tracer) trial(call *ir.Expr, function, fix string, i int, samples ...string) []Failure {
	if len(call.Args) != len(samples) || hasSpread(call) {
		return nil
	}
	args := make([]cty.Value, len(samples))
	for j, sample := range samples {
		args[j] = cty.StringVal(sample)
	}
	var found []Failure
	t.eachConstant(t.eval(call.Args[i]), logic.True, func(v cty.Value, where logic.Formula) {
		args[i] = v
		if _, err := stdlib.Func(function).Call(args); err != nil {
			problem := strings.Replace(err.Error(), function, call.Name, 1)
			at := Source{call.Args[i], t.scope}
			found = append(found, Failure{Source: at, Problem: problem, Fix: fix, where: where})
		}
	})
	return found
}

func (t tracer) badFormat(call *ir.Expr) []Failure {
	if hasSpread(call) {
		return nil
	}
	var found []Failure
	t.eachConstant(t.eval(call.Args[0]), logic.True, func(format cty.Value, where logic.Formula) {
		if format.Type() != cty.String {
			return
		}
		if failure, fails := t.tryFormat(call, format.AsString()); fails {
			failure.where = where
			found = append(found, failure)
		}
	})
	return found
}

func (t tracer) tryFormat(call *ir.Expr, format string) (failure Failure, fails bool) {
	parsed := verbs.Parse(format)
	args := []cty.Value{cty.StringVal(format)}
	var parsesText *Failure
	for i := 1; i < len(call.Args); i++ {
		arg := call.Args[i]
		typ := t.typeOf(arg)
		if call.Name == "formatlist" && typ.IsSequence() {
			typ = elementOf(typ)
			failure.depends = true // an empty list formats nothing
		} else if s := t.eval(arg); s.shape == constant && !s.value.IsNull() && s.value.Type().IsPrimitiveType() {
			args = append(args, s.value)
			continue
		}
		failure.depends = failure.depends || call.Name == "formatlist" && typ.Kind == types.KindAny
		var parser verbs.Verb
		for _, v := range parsed {
			if v.Arg == i && (v.WantsNumber() || v.WantsBool()) {
				parser = v
			}
		}
		args = append(args, sampleOf(typ, parser))
		if parser.Text != "" && (typ.Kind == types.KindString || typ.Kind == types.KindEnum) {
			parsesText = &Failure{
				Source: Source{arg, t.scope}, depends: true,
				Problem: fmt.Sprintf("%s is given a string for %s, which fails on most texts", call.Name, parser.Text),
				Fix:     "use %s for a string, or convert it first with tonumber(...) or tobool(...)",
			}
		}
	}
	_, err := stdlib.Func("format").Call(args)
	if err == nil || errors.Is(err, values.ErrTooLarge) {
		if parsesText == nil {
			return Failure{}, false
		}
		return *parsesText, true
	}
	failure.Source = Source{call.Args[0], t.scope}
	failure.Problem = err.Error()
	failure.Fix = "give each verb one value: %s takes a string, %d a whole number, %f a number and %v anything; " +
		"write %% for a percent sign"
	return failure, true
}

// sampleOf returns a value of a type that a verb accepts, if it accepts any.
func sampleOf(typ *types.Type, verb verbs.Verb) cty.Value {
	switch {
	case typ.Kind == types.KindNumber:
		return cty.Zero
	case typ.Kind == types.KindBool:
		return cty.True
	case typ.IsSequence():
		return cty.EmptyTupleVal
	case typ.IsMapping():
		return cty.EmptyObjectVal
	case verb.WantsBool():
		return cty.StringVal("true")
	}
	return cty.StringVal("1")
}

// missingKeys compares the keys of read.Args[0], if they are known, with the values that key may have.
func (t tracer) missingKeys(read, key *ir.Expr) []Failure {
	if read.Op == ir.OpAttr && t.typeOf(read.Args[0]).Kind == types.KindObject {
		if _, ok := t.typeOf(read.Args[0]).Field(read.Name); ok {
			return nil
		}
	}
	m := t.eval(read.Args[0])
	var has func(name string) bool
	switch {
	case m.shape == object && !hasOptionalFields(t.typeOf(read.Args[0])):
		has = func(name string) bool { return slices.Contains(m.names, name) }
	case m.shape == constant && values.IsMapping(m.value):
		has = func(name string) bool {
			_, ok := values.Member(m.value, name)
			return ok
		}
	default:
		return nil
	}
	var missing []string
	var found []Failure
	choices := 0
	t.eachKey(key, func(name string, where logic.Formula) {
		choices++
		if !has(name) {
			missing = append(missing, strconv.Quote(name))
			found = append(found, Failure{Source: Source{read, t.scope}, where: where, subject: m})
		}
	})
	found = t.merged(found)
	for i := range found {
		found[i].Problem = "the map has no key " + strings.Join(missing, " or ")
		if choices > 1 {
			found[i].Problem += ", which the index may be"
		}
		found[i].Fix = "add what is missing to the map, or write lookup(MAP, KEY, DEFAULT)"
	}
	return found
}

// hasOptionalFields reports whether a value of the type may have fields that its symbol lacks.
func hasOptionalFields(typ *types.Type) bool {
	return slices.ContainsFunc(typ.Fields, func(f types.Field) bool { return f.Optional })
}

// eachKey visits the known values of a key, with the condition under which it has each.
func (t tracer) eachKey(key *ir.Expr, visit func(name string, where logic.Formula)) {
	for key.Op == ir.OpConvert && key.Type.Kind == types.KindString {
		key = key.Args[0]
	}
	s := t.eval(key)
	choices := closedValues(t.typeOf(key))
	if len(choices) == 0 {
		t.eachConstant(s, logic.True, func(v cty.Value, where logic.Formula) {
			if step := stepFor(v); !step.anyKey {
				visit(step.key, where)
			}
		})
	}
	for _, v := range choices {
		if where := t.equal(s, t.constant(v)); where != logic.False {
			visit(stepFor(v).key, where)
		}
	}
}
