package facts

// This file finds the parts of an expression that may fail on the values that they get: a null
// where a value is needed (nulls.go), and a bad argument or key (arguments.go). Each failure has
// the formula under which it happens, so a guard that contradicts the formula removes it.
//
// Unlike the other analyses, this one reports only what it can trace to a cause in the plan.
// It says nothing about a value of type any that a model or a file produced.

import (
	"slices"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/lang/types"
	"dzplan/lint/internal/logic"
)

// A Failure is a part of an expression that may fail.
type Failure struct {
	Source
	Null *NullUse // set if a null is the cause

	Problem, Fix string // set otherwise
	Caught       bool   // it is inside try or can
	Always       bool   // it fails in every run that evaluates the expression's stage

	where   logic.Formula
	depends bool    // whether it fails also depends on a value that only the run has
	subject *symbol // the null value, or the map that lacks the key
}

// A FailureFinder finds failures, and remembers what it has learned about references.
type FailureFinder struct {
	reasoner *Reasoner
	inLocals map[boundKey][]Failure
	nulls    map[nullKey]nullness
	types    map[boundKey]*types.Type
}

// FailureFinder returns a finder that has the reasoner's knowledge.
func (r *Reasoner) FailureFinder() *FailureFinder {
	return &FailureFinder{r, map[boundKey][]Failure{}, map[nullKey]nullness{}, map[boundKey]*types.Type{}}
}

// Find returns the failures of an expression that is evaluated where context holds.
// N is the stage whose attribute it is, or nil.
func (f *FailureFinder) Find(n *Node, use Use, context func() logic.Formula) []Failure {
	t := f.tracer(use.Scope)
	found := t.failures(use.Expr)
	if n != nil {
		found = append(found, t.attributeNulls(n.Definition().Attr(use.Attr), use.Expr)...)
	}
	if len(found) == 0 {
		return nil
	}
	if n != nil && use.Attr == kind.AttrWhen {
		n = n.Scope.Owner
	}
	for ; n != nil; n = n.Scope.Owner {
		found = f.tracer(n.Scope).withoutTested(n.Attrs[kind.AttrWhen], found)
	}
	var possible []Failure
	reached := context()
	for _, failure := range found {
		if t.Compatible(reached, failure.where) && !t.DependsOnError(t.And(reached, failure.where)) {
			failure.Always = reached == logic.True && failure.where == logic.True && !failure.depends && !failure.Caught
			possible = append(possible, failure)
		}
	}
	return possible
}

// A tracer is an interpreter that can also follow a variable back to its collection.
type tracer struct {
	interpreter
	finder *FailureFinder
	loop   *openLoop // the innermost comprehension
}

type openLoop struct {
	expr  *ir.Expr
	outer tracer

	// What is known of the element. Without these, nested comprehensions would take exponential time.
	typ   *types.Type
	nulls map[pathKey]nullness
}

// inside returns the tracer for the inside of a comprehension, with its variables not yet bound to symbols.
func (t tracer) inside(e *ir.Expr) tracer {
	t.loop = &openLoop{expr: e, outer: t, nulls: map[pathKey]nullness{}}
	return t
}

func (f *FailureFinder) tracer(s *Scope) tracer {
	return tracer{interpreter: f.reasoner.in(s), finder: f}
}

// binder returns the comprehension that declares a variable, or nil.
func (t tracer) binder(name string) *openLoop {
	loop := t.loop
	for loop != nil && loop.expr.Name != name && loop.expr.Field != name {
		loop = loop.outer.loop
	}
	return loop
}

// eachElement visits the inside of a comprehension, with the condition under which the element
// exists. It takes the elements of a short list one by one, which relates their fields.
func (t tracer) eachElement(e *ir.Expr, visit func(inner tracer, exists logic.Formula)) {
	const maxVisits = 16
	inner := t.inside(e)
	collection := t.eval(e.Args[0])
	if collection.shape != list || len(collection.parts) > maxVisits || e.Field != "" || t.loop != nil {
		inner.interpreter = t.anyElement(e, collection)
		visit(inner, t.notEmpty(collection))
		return
	}
	for i, element := range collection.parts {
		inner.interpreter = t.bind(e, nil, element)
		visit(inner, collection.guards[i])
	}
}

func (t tracer) notEmpty(collection *symbol) logic.Formula {
	if collection.shape == constant {
		return logic.Bool(countable(collection.value) && collection.value.LengthInt() > 0)
	}
	return t.atLeast(collection, 1)
}

func (t tracer) failures(e *ir.Expr) []Failure {
	if e == nil || e.Op == ir.OpConst {
		return nil
	}
	if to := t.scope.Resolve(e); to.Kind == Local {
		return slices.Clone(memo(t.finder.inLocals, boundKey{to.Scope, e.Op, e.Name, ""}, nil, func() []Failure {
			return t.finder.tracer(to.Scope).failures(to.Source().Expr)
		}))
	}
	var found []Failure
	switch e.Op {
	case ir.OpCan:
		return caught(t.failures(e.Args[0]))
	case ir.OpTry:
		last := len(e.Args) - 1
		found = t.failures(e.Args[last])
		for _, arg := range e.Args[:last] {
			found = t.only(found, func() logic.Formula { return logic.Not(t.has(arg)) })
		}
		for _, arg := range e.Args[:last] {
			found = append(found, caught(t.failures(arg))...)
		}
	case ir.OpAnd, ir.OpOr:
		right := slices.Concat(t.failures(e.Args[1]), t.nullUse(e.Args[1], asCondition))
		found = slices.Concat(t.condition(e.Args[0]), t.guarded(e.Args[0], e.Op == ir.OpAnd, right))
	case ir.OpCond:
		found = slices.Concat(t.condition(e.Args[0]),
			t.guarded(e.Args[0], true, t.failures(e.Args[1])), t.guarded(e.Args[0], false, t.failures(e.Args[2])))
	case ir.OpFor, ir.OpForMap, ir.OpForGroup:
		found = t.comprehensionFailures(e)
	default:
		for _, arg := range e.Args {
			found = append(found, t.failures(arg)...)
		}
		found = slices.Concat(found, t.operandNulls(e), t.badArguments(e))
	}
	return t.merged(found)
}

func (t tracer) condition(e *ir.Expr) []Failure {
	return slices.Concat(t.failures(e), t.nullUse(e, asCondition))
}

func (t tracer) comprehensionFailures(e *ir.Expr) []Failure {
	found := slices.Concat(t.failures(e.Args[0]), t.nullUse(e.Args[0], "a `for` or [*] goes through it"))
	t.eachElement(e, func(inner tracer, exists logic.Formula) {
		body := inner.failures(e.Args[2])
		if e.Op != ir.OpFor {
			body = slices.Concat(body, inner.failures(e.Args[3]), inner.nullUse(e.Args[3], asKey))
		}
		if filter := e.Args[1]; filter != nil {
			body = slices.Concat(inner.condition(filter), inner.guarded(filter, true, body))
		}
		found = append(found, t.only(body, func() logic.Formula { return exists })...)
	})
	return found
}

// caught keeps what is still worth knowing under try or can: a call that can never succeed.
func caught(found []Failure) []Failure {
	found = slices.DeleteFunc(found, func(f Failure) bool { return f.subject != nil || f.depends })
	for i := range found {
		found[i].Caught = true
	}
	return found
}

// only restricts failures to the runs in which a condition holds.
func (t tracer) only(found []Failure, condition func() logic.Formula) []Failure {
	if len(found) == 0 {
		return nil
	}
	holds := condition()
	for i := range found {
		found[i].where = t.And(found[i].where, holds)
	}
	return slices.DeleteFunc(found, func(f Failure) bool { return f.where == logic.False })
}

// guarded restricts failures to the runs in which a guard has a value.
func (t tracer) guarded(guard *ir.Expr, value bool, found []Failure) []Failure {
	return t.only(t.withoutTested(guard, found), func() logic.Formula { return t.evaluatesTo(guard, value) })
}

func (t tracer) evaluatesTo(condition *ir.Expr, value bool) logic.Formula {
	if value {
		return t.truth(t.eval(condition))
	}
	return logic.Not(t.truth(t.eval(condition)))
}

// withoutTested drops the failures whose subject a guard tests in a way
// that the formulas do not model, as in can(x.name) or contains(keys(x), k).
func (t tracer) withoutTested(guard *ir.Expr, found []Failure) []Failure {
	if guard == nil || len(found) == 0 {
		return found
	}
	tested := map[*symbol]bool{}
	seen := map[Source]bool{}
	var search func(in interpreter, e *ir.Expr, inTest bool)
	search = func(in interpreter, e *ir.Expr, inTest bool) {
		if e == nil || e.Op == ir.OpConst {
			return
		}
		if inTest {
			tested[in.eval(e)] = true
		}
		if to := in.scope.Resolve(e); to.Kind == Local && !seen[to.Source().Source] {
			seen[to.Source().Source] = true
			search(in.in(to.Scope), to.Source().Expr, inTest)
		}
		for _, arg := range e.Args {
			search(in, arg, inTest || isTest(e))
		}
	}
	search(t.interpreter, guard, false)
	return slices.DeleteFunc(found, func(f Failure) bool { return tested[f.subject] })
}

func isTest(e *ir.Expr) bool {
	switch e.Op {
	case ir.OpTry, ir.OpCan, ir.OpAsList, ir.OpFor:
		return true
	case ir.OpCall:
		return slices.Contains([]string{"coalesce", "coalescelist", "compact", "keys", "lookup"}, e.Name)
	}
	return false
}

// merged joins the failures of one place, of which a local that is read twice gives two.
func (t tracer) merged(found []Failure) []Failure {
	type place struct {
		Source
		subject *symbol
		caught  bool
	}
	if len(found) < 2 {
		return found
	}
	first := map[place]int{}
	var distinct []Failure
	for _, f := range found {
		key := place{f.Source, f.subject, f.Caught}
		if i, ok := first[key]; ok {
			distinct[i].where = t.Or(distinct[i].where, f.where)
			continue
		}
		first[key] = len(distinct)
		distinct = append(distinct, f)
	}
	return distinct
}
