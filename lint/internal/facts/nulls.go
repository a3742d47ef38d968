package facts

// This file decides where a value is null. It follows the value back, through references and the
// operations that pass it on, to something that the plan declares may be null. The formula of
// that is then joined with the formula of `value == null`, which is what a guard contradicts.

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/internal/values"
	"dzplan/lang/diag"
	"dzplan/lang/types"
	"dzplan/lint/internal/logic"
)

// A NullCause is where a null comes from.
type NullCause struct {
	Range diag.Range
	Why   string
}

// nullness is the condition under which a value is null, and one cause of that.
type nullness struct {
	where logic.Formula
	cause NullCause
}

func neverNull() nullness { return nullness{where: logic.False} }

func nullBecause(at diag.Range, format string, args ...any) nullness {
	return nullness{logic.True, NullCause{at, fmt.Sprintf(format, args...)}}
}

// A valuePath leads to a part of a value, outermost step first.
type valuePath []pathStep

type pathStep struct {
	key      string // a field's name or an element's index
	anyKey   bool
	optional bool // a conversion makes the field null if it is absent
}

var anyElement = pathStep{anyKey: true}

// maxPath ends the search in a state that wraps itself in every round.
const maxPath = 6

func (p valuePath) below(step pathStep) valuePath { return slices.Concat(valuePath{step}, p) }

func stepFor(key cty.Value) pathStep {
	if text, err := values.Convert(key, types.String); err == nil && text.IsKnown() && !text.IsNull() {
		return pathStep{key: text.AsString()}
	}
	return anyElement
}

// A pathKey is a valuePath as a map's key.
type pathKey struct {
	steps [maxPath]pathStep
	size  int
}

func (p valuePath) key() pathKey {
	var key pathKey
	key.size = copy(key.steps[:], p)
	return key
}

type nullKey struct {
	boundKey
	path pathKey
}

func (t tracer) either(a, b nullness) nullness {
	if a.where == logic.False {
		return b
	}
	return nullness{t.Or(a.where, b.where), a.cause}
}

func (t tracer) nullIf(n nullness, condition func() logic.Formula) nullness {
	if n.where != logic.False {
		n.where = t.And(n.where, condition())
	}
	return n
}

func (t tracer) nullInAny(exprs []*ir.Expr, path valuePath) nullness {
	n := neverNull()
	for _, e := range exprs {
		n = t.either(n, t.null(e, path))
	}
	return n
}

// null returns where a part of e's value is null.
func (t tracer) null(e *ir.Expr, path valuePath) nullness {
	if e == nil || len(path) > maxPath {
		return neverNull()
	}
	return t.nullIf(t.traceNull(e, path), func() logic.Formula { return t.equalsNull(t.eval(e), path) })
}

// equalsNull is the formula of `s.path == null`, without the outcomes that cannot be null.
func (t tracer) equalsNull(s *symbol, path valuePath) logic.Formula {
	switch {
	case s.shape == choice:
		return t.Choose(s.formula, t.equalsNull(s.parts[0], path), t.equalsNull(s.parts[1], path))
	case s.shape == constant:
		return logic.Bool(holdsNull(s.value, path))
	case len(path) > 0 && !path[0].anyKey:
		if i, err := strconv.Atoi(path[0].key); err == nil && s.shape != object {
			return t.equalsNull(t.index(s, t.constant(cty.NumberIntVal(int64(i)))), path[1:])
		}
		return t.equalsNull(t.attr(s, path[0].key), path[1:])
	case len(path) > 0:
		return logic.True
	case s.converts != nil:
		return t.equalsNull(s.converts, nil)
	case s.node != nil && !s.nullable, s.computed != nil && !mayReturnNull(s.computed):
		return logic.False
	}
	return t.equal(s, t.eval(nil))
}

func mayReturnNull(e *ir.Expr) bool {
	passing := []string{"element", "lookup", "one", "tobool", "tolist", "tomap", "tonumber", "toset", "tostring"}
	return e.Op == ir.OpCall && slices.Contains(passing, e.Name)
}

func holdsNull(v cty.Value, path valuePath) bool {
	if len(path) == 0 || !values.IsSequence(v) && !values.IsMapping(v) {
		return len(path) == 0 && v.IsNull()
	}
	for key, element := range v.Elements() {
		if path[0].anyKey || stepFor(key).key == path[0].key {
			if found := holdsNull(element, path[1:]); found || !path[0].anyKey {
				return found
			}
		}
	}
	return len(path) == 1 && path[0].optional
}

func (t tracer) traceNull(e *ir.Expr, path valuePath) nullness {
	if e.IsRef() {
		return t.referenceNull(e, path)
	}
	switch e.Op {
	case ir.OpConst:
		if holdsNull(e.Value, path) {
			return nullBecause(e.Range, "the null comes from here")
		}
	case ir.OpVar:
		if loop := t.binder(e.Name); loop != nil && loop.expr.Name == e.Name {
			return memo(loop.nulls, path.key(), neverNull(), func() nullness {
				return loop.outer.null(loop.expr.Args[0], path.below(anyElement))
			})
		}
	case ir.OpAttr:
		return t.null(e.Args[0], path.below(pathStep{key: e.Name}))
	case ir.OpIndex:
		return t.null(e.Args[0], path.below(t.stepOf(e.Args[1])))
	case ir.OpConvert:
		if before, ok := path.before(e.Type); ok {
			return t.null(e.Args[0], before)
		}
	case ir.OpAsList:
		if len(path) > 0 {
			return t.null(e.Args[0], path)
		}
	case ir.OpCond:
		return t.either(t.branchNull(e, true, path), t.branchNull(e, false, path))
	case ir.OpTry:
		return t.tryNull(e.Args, path)
	case ir.OpTuple, ir.OpObject:
		return t.literalNull(e, path)
	case ir.OpFor, ir.OpForMap:
		return t.comprehensionNull(e, path)
	case ir.OpCall:
		return t.callNull(e, path)
	}
	return neverNull()
}

// branchNull looks at the branch that is taken when the condition has a value.
func (t tracer) branchNull(cond *ir.Expr, value bool, path valuePath) nullness {
	test := cond.Args[0]
	branch := cond.Args[2]
	if value {
		branch = cond.Args[1]
	}
	n := t.null(branch, path)
	takenIfNull := test.Op == ir.OpEq && value || test.Op == ir.OpNe && !value
	if n.where != logic.False && takenIfNull && isNullConstant(test.Args[1]) {
		tested := t.null(test.Args[0], nil) // `x == null ? null : f(x)` only passes a null on
		return nullness{t.And(n.where, tested.where), tested.cause}
	}
	return t.nullIf(n, func() logic.Formula { return t.evaluatesTo(test, value) })
}

func (t tracer) stepOf(key *ir.Expr) pathStep {
	if key.Op == ir.OpConst {
		return stepFor(key.Value)
	}
	return anyElement
}

// before returns the path as it was before a conversion to a type.
// It returns false if the conversion replaces a null there with a default.
func (p valuePath) before(to *types.Type) (valuePath, bool) {
	p = slices.Clone(p)
	for i := 0; i < len(p) && to != nil; i++ {
		field, ok := to.Field(p[i].key)
		if !ok {
			to = to.Elem
			continue
		}
		if len(field.Default) > 0 && i == len(p)-1 {
			return nil, false
		}
		p[i].optional = p[i].optional || field.Optional
		to = field.Type
	}
	return p, true
}

func (t tracer) tryNull(args []*ir.Expr, path valuePath) nullness {
	n := t.null(args[0], path)
	if len(args) == 1 {
		return n
	}
	fallback := t.nullIf(t.tryNull(args[1:], path), func() logic.Formula { return logic.Not(t.has(args[0])) })
	return t.either(n, fallback)
}

func (t tracer) literalNull(e *ir.Expr, path valuePath) nullness {
	n := neverNull()
	if len(path) == 0 {
		return n
	}
	present := false
	for i, arg := range e.Args {
		step := pathStep{key: strconv.Itoa(i)}
		if e.Op == ir.OpObject {
			if i%2 == 0 {
				continue
			}
			step = t.stepOf(e.Args[i-1])
		}
		if path[0].anyKey || step.anyKey || step.key == path[0].key {
			present = true
			n = t.either(n, t.null(arg, path[1:]))
		}
	}
	if !present && len(path) == 1 && path[0].optional {
		return nullBecause(e.Range, "the optional field %q is not set here", path[0].key)
	}
	return n
}

func (t tracer) comprehensionNull(e *ir.Expr, path valuePath) nullness {
	n := neverNull()
	if len(path) == 0 {
		return n
	}
	t.eachElement(e, func(inner tracer, exists logic.Formula) {
		n = t.either(n, t.nullIf(inner.null(e.Args[2], path[1:]), func() logic.Formula {
			return t.And(exists, t.truth(inner.interpreter.condition(e.Args[1])))
		}))
	})
	return n
}

func (t tracer) callNull(call *ir.Expr, path valuePath) nullness {
	args := call.Args
	if len(args) == 0 || hasSpread(call) {
		return neverNull()
	}
	switch whole := len(path) == 0; call.Name {
	case "tobool", "tomap", "tonumber", "tostring":
		return t.null(args[0], path)
	case "element":
		return t.null(args[0], path.below(anyElement))
	case "lookup":
		if len(args) > 1 {
			return t.either(t.null(args[0], path.below(t.stepOf(args[1]))), t.nullInAny(args[2:], path))
		}
	case "one":
		n := t.null(args[0], path.below(anyElement))
		if whole {
			empty := nullBecause(call.Range, "one() of an empty list is null")
			n = t.either(n, t.nullIf(empty, func() logic.Formula { return logic.Not(t.notEmpty(t.eval(args[0]))) }))
		}
		return n
	case "coalesce", "coalescelist":
		if !whole {
			return t.nullInAny(args, path)
		}
	case "merge":
		if !whole && path[0].anyKey && len(path) > 1 {
			return t.nullInAny(args, path)
		} else if !whole {
			return t.mergedNull(args, path)
		}
	case "concat":
		if !whole {
			return t.nullInAny(args, path[1:].below(anyElement))
		}
	case "distinct", "reverse", "slice", "sort_by", "tolist", "toset", "values":
		if !whole {
			return t.null(args[0], path[1:].below(anyElement))
		}
	case "flatten":
		if len(path) > 1 {
			return t.null(args[0], path[1:].below(anyElement).below(anyElement))
		}
	}
	return neverNull()
}

// mergedNull looks at the arguments of merge from the last, until one may override those before it.
func (t tracer) mergedNull(args []*ir.Expr, path valuePath) nullness {
	n := neverNull()
	path = path[1:].below(pathStep{key: path[0].key, anyKey: path[0].anyKey}) // another argument may set the field
	for _, arg := range slices.Backward(args) {
		n = t.either(n, t.null(arg, path))
		typ := t.typeOf(arg)
		if _, overrides := typ.Field(path[0].key); overrides || path[0].anyKey || typ.Kind != types.KindObject {
			break
		}
	}
	return n
}

func (t tracer) referenceNull(ref *ir.Expr, path valuePath) nullness {
	to := t.scope.Resolve(ref)
	if to.Kind == Unresolved {
		return neverNull()
	}
	key := nullKey{boundKey{to.Scope, ref.Op, ref.Name, ref.Field}, path.key()}
	return memo(t.finder.nulls, key, neverNull(), func() nullness {
		return t.finder.tracer(to.Scope).referentNull(ref, to, path)
	})
}

func (t tracer) nullIn(d Definition, path valuePath) nullness {
	return t.finder.tracer(d.Scope).null(d.Expr, path)
}

func (t tracer) referentNull(ref *ir.Expr, to Referent, path valuePath) nullness {
	n := neverNull()
	switch to.Kind {
	case Unresolved, RunValue, ItemKey:
	case RunInput:
		if len(path) == 0 && isNullConstant(to.Input.Default) {
			return nullBecause(to.Input.Range, "the default of input.%s is null", ref.Name)
		}
		return declaredNull(to.Input.Type, path, to.Input.Range)
	case StageField:
		field := to.Stage.Definition().Field(ref.Field)
		if len(path) == 0 && field != nil && kind.IsNullable(field) {
			return nullBecause(to.Stage.Range, "the `%s` of %s is null if its backend does not report it",
				ref.Field, to.Stage)
		}
		return declaredNull(t.typeOf(ref), path, to.Stage.Range)
	case Argument:
		return t.argumentNull(to, path)
	case ItemValue:
		step := anyElement
		if to.Scope.isItem() && to.Scope.value.IsWhollyKnown() && !holdsNull(to.Scope.value, path) {
			return n
		} else if to.Scope.isItem() && !to.Scope.key.RawEquals(to.Scope.value) { // they are equal in a set
			step = stepFor(to.Scope.key)
		}
		return t.nullIn(to.Source(), path.below(step))
	case State:
		return t.stateNull(to, path)
	case Local, Result:
		for _, source := range to.Sources() {
			n = t.either(n, t.nullIn(source, path))
		}
	case Results, Outputs:
		for _, source := range to.Sources() {
			if len(path) > 0 && (to.Kind == Results || path[0].anyKey || path[0].key == source.Output) {
				ended := func() logic.Formula { return t.AllDone(source.Scope) }
				n = t.either(n, t.nullIf(t.nullIn(source, path[1:]), ended))
			}
		}
	}
	return n
}

func isNullConstant(e *ir.Expr) bool { return e != nil && e.Op == ir.OpConst && e.Value.IsNull() }

// declaredNull finds an optional field without a default at the end of a path.
func declaredNull(typ *types.Type, path valuePath, at diag.Range) nullness {
	for i := 0; i < len(path) && typ != nil; i++ {
		field, ok := typ.Field(path[i].key)
		absent := !ok && typ.Kind == types.KindObject && path[i].optional
		if i == len(path)-1 && (absent || field.Optional && len(field.Default) == 0) {
			return nullBecause(at, "the field %q is optional and has no default", path[i].key)
		}
		typ = typ.Elem
		if ok {
			typ = field.Type
		}
	}
	return neverNull()
}

func (t tracer) argumentNull(to Referent, path valuePath) nullness {
	in := to.Input
	path, ok := path.before(in.Type)
	if !ok || len(path) == 0 && in.Default != nil && !isNullConstant(in.Default) {
		return neverNull()
	}
	source := to.Source()
	if source.Field != "" {
		path = path.below(pathStep{key: source.Field, optional: in.Default != nil})
	}
	n := t.nullIn(source, path)
	if source.Expr == in.Default && len(path) == 0 {
		call := to.Scope.Owner
		n.cause = NullCause{call.Range, fmt.Sprintf("%s does not set %q, whose default is null", call, in.Name)}
	}
	return n
}

// stateNull holds in the first round if `initial` is null, and in any other if `next` may be.
func (t tracer) stateNull(to Referent, path valuePath) nullness {
	sources := to.Sources()
	if len(sources) != 2 {
		return neverNull()
	}
	loop := to.Scope.Owner
	isFirst := func() logic.Formula {
		round := t.eval(&ir.Expr{Op: ir.OpRound, Scope: loop.Name})
		return t.equal(round, t.constant(cty.NumberIntVal(1)))
	}
	later := t.nullIf(t.nullIn(sources[1], path), func() logic.Formula {
		goesOn := t.AllDone(to.Scope)
		if until := loop.Attrs[kind.AttrUntil]; until != nil {
			goesOn = t.And(goesOn, logic.Not(t.truth(t.eval(until))))
		}
		return goesOn
	})
	if later.where != logic.False {
		// The formula is about the round before, whose variables this round reuses.
		later.where = t.And(t.Forget(later.where, loop.Scope.repeats), logic.Not(isFirst()))
	}
	return t.either(t.nullIf(t.nullIn(sources[0], path), isFirst), later)
}
