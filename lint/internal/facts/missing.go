package facts

import (
	"cmp"
	"slices"

	"dzplan/compiler/ir"
	"dzplan/internal/typing"
	"dzplan/lang/types"
	"dzplan/lint/internal/logic"
)

// A MissingRead is a read of a stage's field that may have no value.
type MissingRead struct {
	Read    *ir.Expr
	Stage   *Node
	Through *ir.Expr // the local through which the expression reads it, or nil
	Skipped bool     // it may have been skipped; else it ran and produced no value
}

// MissingReads returns the reads that may find nothing when an expression is evaluated
// at a moment where context holds.
func (r *Reasoner) MissingReads(src Source, context func() logic.Formula) []MissingRead {
	in := r.in(src.Scope)
	if in.misses(src.Expr) == logic.False {
		return nil
	}
	search := missingReadSearch{seen: map[boundKey]bool{}}
	search.descend(in, src.Expr, context(), nil)
	return search.found
}

type missingReadSearch struct {
	found []MissingRead
	seen  map[boundKey]bool // locals
}

func (s *missingReadSearch) descend(in interpreter, e *ir.Expr, context logic.Formula, through *ir.Expr) {
	if !in.Compatible(context, in.misses(e)) {
		return
	}
	switch to := in.scope.Resolve(e); {
	case to.Stage != nil:
		n := to.Stage
		context = in.And(context, in.misses(e))
		if !in.DependsOnError(context) {
			s.found = append(s.found, MissingRead{e, n, through, !in.Proves(context, in.Starts(n))})
		}
	case to.Kind == Local:
		if key := (boundKey{to.Scope, e.Op, e.Name, ""}); !s.seen[key] {
			s.seen[key] = true
			if through == nil {
				through = e
			}
			s.descend(in.in(to.Scope), to.Source().Expr, context, through)
		}
	default:
		in.operands(e, func(inner interpreter, arg *ir.Expr, where func() logic.Formula) {
			if inner.misses(arg) != logic.False {
				s.descend(inner, arg, in.And(context, where()), through)
			}
		})
	}
}

// misses holds where evaluating e fails because it reads a field that has no value.
func (in interpreter) misses(e *ir.Expr) logic.Formula {
	if e == nil {
		return logic.False
	}
	if e.IsRef() {
		return in.referenceMisses(e)
	}
	missed := logic.False
	in.operands(e, func(inner interpreter, arg *ir.Expr, where func() logic.Formula) {
		if m := inner.misses(arg); m != logic.False {
			missed = in.Or(missed, in.And(where(), m))
		}
	})
	return missed
}

func (in interpreter) referenceMisses(ref *ir.Expr) logic.Formula {
	switch to := in.scope.Resolve(ref); {
	case to.Stage != nil:
		return logic.Not(in.HasValue(to.Stage, ref.Field))
	case to.Kind == Local:
		return memo(in.missing, boundKey{to.Scope, ref.Op, ref.Name, ""}, logic.False, func() logic.Formula {
			return in.in(to.Scope).misses(to.Source().Expr)
		})
	}
	return logic.False
}

// operands visits each operand whose failure makes e fail, with the condition under which it
// is evaluated. Few operands need the condition, so it is computed on demand.
func (in interpreter) operands(e *ir.Expr, visit func(inner interpreter, arg *ir.Expr, where func() logic.Formula)) {
	always := func() logic.Formula { return logic.True }
	ifFirst := func() logic.Formula { return in.truth(in.eval(e.Args[0])) }
	unlessFirst := func() logic.Formula { return logic.Not(ifFirst()) }
	switch e.Op {
	case ir.OpCan:
	case ir.OpTry:
		last := len(e.Args) - 1
		visit(in, e.Args[last], func() logic.Formula {
			none := logic.True
			for _, arg := range e.Args[:last] {
				none = in.And(none, logic.Not(in.has(arg)))
			}
			return none
		})
	case ir.OpAnd:
		visit(in, e.Args[0], always)
		visit(in, e.Args[1], ifFirst)
	case ir.OpOr:
		visit(in, e.Args[0], always)
		visit(in, e.Args[1], unlessFirst)
	case ir.OpCond:
		visit(in, e.Args[0], always)
		visit(in, e.Args[1], ifFirst)
		visit(in, e.Args[2], unlessFirst)
	case ir.OpFor, ir.OpForMap, ir.OpForGroup:
		visit(in, e.Args[0], always)
		collection := in.eval(e.Args[0])
		inner := in.anyElement(e, collection)
		entered := func() logic.Formula { return in.atLeast(collection, 1) }
		visit(inner, e.Args[1], entered)
		for _, arg := range e.Args[2:] {
			visit(inner, arg, func() logic.Formula { return in.And(entered(), in.truth(inner.condition(e.Args[1]))) })
		}
	default:
		for _, arg := range e.Args {
			visit(in, arg, always)
		}
	}
}

// has holds where e has a value: it reads nothing that is missing, and does not
// fail in another way.
func (in interpreter) has(e *ir.Expr) logic.Formula {
	present := logic.Not(in.misses(e))
	if in.infallible(e) {
		return present
	}
	// Two expressions with the same symbol can still fail independently, so each has its own
	// variable.
	key := Source{e, in.scope}
	if len(in.vars) > 0 {
		return in.And(present, in.Variable(in.scope.repeats))
	}
	works := memo(in.works, key, logic.True, func() logic.Formula { return in.Variable(in.scope.repeats) })
	return in.And(present, works)
}

// infallible reports whether e can fail only by reading what is missing.
func (in interpreter) infallible(e *ir.Expr) bool {
	switch e.Op {
	case ir.OpConst, ir.OpInput, ir.OpStage, ir.OpState, ir.OpEachKey, ir.OpEachValue, ir.OpRound, ir.OpRunID,
		ir.OpRunModels, ir.OpVar:
		return true
	case ir.OpConvert:
		s := in.eval(e.Args[0])
		converts := s.typ != nil && typing.Assignable(s.typ, e.Type) && s.typ.Kind != types.KindAny &&
			e.Type.Kind != types.KindEnum
		return (s.shape == patch || converts) && in.infallible(e.Args[0])
	case ir.OpAttr:
		of := in.eval(e.Args[0])
		hasField := of.shape == object && slices.Contains(of.names, e.Name)
		isObject := of.typ != nil && of.typ.Kind == types.KindObject && !of.nullable
		return (hasField || isObject) && in.infallible(e.Args[0])
	}
	return false
}

// An UnknownCause says why an expression has no value before the run.
type UnknownCause struct {
	Input  *ir.Input // one that has no default and was not given
	Result Source    // else a reference that only the run can resolve, if there is one
	Broken bool      // or it did not compile
}

// UnknownCause explains an expression whose value is unknown. A reference that only the run can
// resolve takes priority over a missing input, since giving the input would not help.
func (g *Graph) UnknownCause(src Source) UnknownCause {
	var need UnknownCause
	for s := range g.Reasoner(Defaults).symbolOf(src).walk(nil) {
		switch ref := s.origin.Expr; {
		case s.broken:
			return UnknownCause{Broken: true}
		case ref == nil:
		case ref.Op == ir.OpInput:
			need.Input = cmp.Or(need.Input, s.origin.Scope.Resolve(ref).Input)
		// each.key or each.value: the cause is in `over`, which comes next
		case len(s.parts) > 0 && s.origin.Scope.Owner.Items <= 0:
		case need.Result.Expr == nil:
			need.Result = s.origin
		}
	}
	if need.Result.Expr != nil {
		need.Input = nil
	}
	return need
}
