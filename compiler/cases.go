package compiler

// The file functions and templatestring run at compile time, so their first argument must be
// known then. It need not be a single constant. In
//
//	[for name in ["a.md", "b.md"] : file(name) if fileexists(name)]
//
// the checker goes through the constant collections and the conditions around the call, and finds
// each value that the argument can have. If only a.md exists, the call becomes
//
//	{ "a.md" = "the text" }[name]

import (
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/internal/ruleid"
	"dzplan/internal/values"
	"dzplan/lang/diag"
	"dzplan/lang/types"
)

// maxCases limits the combinations of elements that are tried for one argument.
const maxCases = 100_000

// An enclosure is a condition, comprehension or fanout around the expression being checked.
type enclosure struct {
	condition *ir.Expr // what is inside is evaluated only if this equals holds
	holds     bool

	collection   *ir.Expr
	key, element string // a comprehension's variables
	fanout       string // or the fanout's name
}

// enclose adds an enclosure until the returned function is called.
func (c *checker) enclose(e enclosure) (leave func()) {
	outer := c.enclosures
	c.enclosures = append(slices.Clip(outer), e)
	return func() { c.enclosures = outer }
}

// A textArg is a string argument that is needed at compile time.
type textArg struct {
	what    string // as a message names it
	problem string // the message if it is not known
	fix     string

	// absent reports whether a value names nothing. That is an error only if the call can be reached.
	absent func(text string) bool
}

// forEachValue compiles a call once for each value of an argument, and returns an
// expression that selects the result. Compile returns nil after reporting an error.
func (c *checker) forEachValue(source *ir.Expr, spec textArg, compile func(string, diag.Range) *ir.Expr) *ir.Expr {
	arg := c.expect(source, wanted{types.String, spec.what})
	v, valid := c.consts.evaluate(arg)
	if !valid || c.readsOf(arg).broken {
		return nil
	}
	if v.IsKnown() && !v.IsNull() && (spec.absent == nil || !spec.absent(v.AsString())) {
		c.consts.fold(arg)
		return compile(v.AsString(), arg.Range)
	}
	search := caseSearch{arg: arg, found: map[string]bool{}}
	if !search.run(slices.Concat(c.fanoutsRead(arg), c.enclosures), &caseEnv{unit: c.unit}) {
		c.report(diag.Errorf(ruleid.TypeMismatch, arg.Range, "%s", spec.problem).WithFix("%s", spec.fix))
		return nil
	}
	table := &ir.Expr{Op: ir.OpObject, Range: arg.Range}
	for _, text := range slices.Sorted(maps.Keys(search.found)) {
		result := compile(text, arg.Range)
		if result == nil {
			return nil
		}
		table.Args = append(table.Args, constant(cty.StringVal(text), arg.Range), result)
	}
	if len(table.Args) == 0 && v.IsKnown() { // the call is never evaluated
		c.consts.fold(arg)
		return constant(cty.StringVal(""), arg.Range)
	}
	c.caseTables = append(c.caseTables, table)
	return &ir.Expr{Op: ir.OpIndex, Args: []*ir.Expr{table, arg}, Range: arg.Range}
}

// fanoutsRead returns the fanouts whose items arg or its enclosures read, outermost first.
func (c *checker) fanoutsRead(arg *ir.Expr) []enclosure {
	var fanouts []enclosure
	seen := map[*attr]bool{}
	var visit func(e *ir.Expr) bool
	follow := func(a *attr) bool {
		if a == nil || a.progress != checked || seen[a] {
			return false
		}
		seen[a] = true
		a.checked.Walk(visit)
		return true
	}
	visit = func(e *ir.Expr) bool {
		switch e.Op {
		case ir.OpLocal:
			follow(c.localAttr(e))
		case ir.OpEachKey, ir.OpEachValue:
			if over := c.stages[e.Scope].stage.attr(kind.AttrOver); follow(over) {
				fanouts = append(fanouts, enclosure{collection: over.checked.Expr, fanout: e.Scope})
			}
		}
		return true
	}
	arg.Walk(visit)
	for _, e := range c.enclosures {
		e.condition.Walk(visit)
		e.collection.Walk(visit)
	}
	return fanouts
}

// A caseSearch collects the values of one argument.
type caseSearch struct {
	arg   *ir.Expr
	found map[string]bool
	steps int
}

// run reports whether the argument is a known string in every case.
func (s *caseSearch) run(enclosures []enclosure, env *caseEnv) bool {
	s.steps++
	if s.steps > maxCases {
		return false
	}
	if len(enclosures) == 0 {
		v := env.value(s.arg)
		if !v.IsKnown() || v.IsNull() {
			return false
		}
		s.found[v.AsString()] = true
		return true
	}
	first := enclosures[0]
	rest := enclosures[1:]
	if first.condition != nil {
		return env.value(first.condition).RawEquals(cty.BoolVal(!first.holds)) || s.run(rest, env)
	}
	collection := env.value(first.collection)
	if !values.IsSequence(collection) && !values.IsMapping(collection) {
		return s.run(rest, env.with(first, cty.DynamicVal, cty.DynamicVal))
	}
	for key, element := range collection.Elements() {
		if !s.run(rest, env.with(first, key, element)) {
			return false
		}
	}
	return true
}

// A caseEnv is an [ir.Env] in which one element of each collection has been chosen.
type caseEnv struct {
	*unit
	chosen []chosenElement // outermost first
	locals map[*attr]cty.Value
}

type chosenElement struct {
	of           enclosure
	key, element cty.Value
}

func (env *caseEnv) with(of enclosure, key, element cty.Value) *caseEnv {
	return &caseEnv{unit: env.unit, chosen: append(slices.Clip(env.chosen), chosenElement{of, key, element})}
}

// value evaluates e with the comprehensions' variables bound. It is unknown if that fails.
func (env *caseEnv) value(e *ir.Expr) cty.Value {
	for _, chosen := range slices.Backward(env.chosen) {
		e = withVariable(withVariable(e, chosen.of.element, chosen.element), chosen.of.key, chosen.key)
	}
	v, err := e.Eval(env)
	if err != nil {
		return cty.DynamicVal
	}
	return v
}

// withVariable returns `[for name in [v] : e][0]`.
func withVariable(e *ir.Expr, name string, v cty.Value) *ir.Expr {
	if name == "" {
		return e
	}
	one := constant(cty.TupleVal([]cty.Value{v}), e.Range)
	list := &ir.Expr{Op: ir.OpFor, Name: name, Args: []*ir.Expr{one, nil, e}}
	return &ir.Expr{Op: ir.OpIndex, Args: []*ir.Expr{list, constant(cty.Zero, e.Range)}}
}

func (env *caseEnv) Lookup(ref *ir.Expr) (cty.Value, error) {
	if ref.Op == ir.OpLocal {
		return env.local(env.localAttr(ref)), nil
	}
	for _, chosen := range env.chosen {
		switch {
		case chosen.of.fanout != ref.Scope:
		case ref.Op == ir.OpEachKey:
			return chosen.key, nil
		case ref.Op == ir.OpEachValue:
			return chosen.element, nil
		}
	}
	return cty.DynamicVal, nil
}

func (env *caseEnv) local(a *attr) cty.Value {
	if a.progress != checked {
		return cty.DynamicVal
	}
	if a.value.IsWhollyKnown() {
		return a.value
	}
	if _, ok := env.locals[a]; !ok {
		if env.locals == nil {
			env.locals = map[*attr]cty.Value{}
		}
		env.locals[a] = cty.DynamicVal // ends a cycle, and stays if the evaluation fails
		if v, err := a.checked.Eval(env); err == nil {
			env.locals[a] = v
		}
	}
	return env.locals[a]
}
