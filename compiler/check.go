package compiler

// The check pass infers the type of every expression, and makes each conversion
// explicit. It builds new trees and leaves the resolved ones unchanged, so an
// attribute can be checked again; state.go relies on that.
//
// Checking is lazy: an attribute is checked when its type is first needed. The
// pass visits attributes in dependency order, so that seldom recurses deeply.

import (
	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/internal/ruleid"
	"dzplan/lang/diag"
	"dzplan/lang/types"
	"dzplan/stdlib"
)

// typed is a checked expression. After an error its type is the expected type,
// or Any, so that the error causes no others.
type typed struct {
	*ir.Expr
	typ *types.Type
}

// progress is how far the checking of an attribute or state has come.
type progress int

const (
	unchecked progress = iota
	checking
	checked
)

type typedVariable struct {
	name string
	typ  *types.Type
}

// surroundings is what lies around the expression being checked, within its attribute.
type surroundings struct {
	variables  []typedVariable // of the enclosing comprehensions, innermost last
	enclosures []enclosure     // likewise; see cases.go
	inTemplate bool            // it is in the template of a templatefile or templatestring call
}

// A checker infers and checks the types of one file's expressions.
type checker struct {
	*unit
	consts   constEvaluator
	sizes    typeSizes
	expander expander

	surroundings
	depth int // of the expressions being checked, through locals

	structural     map[*ir.Expr]bool // see isStructural
	optionalFields map[*ir.Expr]bool // the reads of an optional field that has no default
	caseTables     []*ir.Expr        // what forEachValue has compiled, by the value of its argument

	trials         int         // how many are in progress; see state.go
	checkedInTrial []*progress // to be reset when their trial ends
}

func newChecker(u *unit) *checker {
	return &checker{
		unit: u, consts: constEvaluator{u}, sizes: typeSizes{},
		structural: map[*ir.Expr]bool{}, optionalFields: map[*ir.Expr]bool{},
	}
}

func (c *checker) checkPlan() {
	for _, in := range c.inputs {
		in.checked = c.input(in.block)
	}
	for _, n := range c.stages {
		c.prepare(n)
	}
	c.checkScope(c.root)
	for _, b := range c.outputs {
		c.checkBlock(b)
	}
	if c.header != nil {
		c.constants(c.header)
		c.checkBlock(c.header.first("budget"))
		c.checkSandbox(c.header)
	}
}

func (c *checker) checkScope(s *scope) {
	for _, st := range s.sortedStates() {
		c.stateType(st)
	}
	for _, n := range s.nodes {
		if n.local != nil {
			c.attr(n.local)
		} else {
			c.checkStage(n)
		}
	}
	for _, st := range s.sortedStates() {
		c.checkBlock(st.block)
	}
}

func (c *checker) checkBlock(b *block) {
	if b == nil {
		return
	}
	for _, a := range b.attrs {
		if a.tree != nil {
			c.attr(a)
		}
	}
}

// attr checks an attribute, unless that has been done.
func (c *checker) attr(a *attr) typed {
	switch a.progress {
	case checked:
		return a.checked
	case checking: // a cycle, which the order pass has reported
		return typed{bad(a.at), types.Any}
	}
	a.progress = checking
	a.value = cty.DynamicVal
	outer := c.surroundings
	c.surroundings = surroundings{}
	t := c.attrValue(a)
	c.surroundings = outer

	var valid bool
	a.value, valid = c.consts.evaluate(t.Expr)
	a.reads = c.readsOf(t.Expr)
	if !valid || !a.validate(c.unit, t.Expr) {
		t.Expr = bad(t.Range, t.Expr)
		a.value = cty.DynamicVal
		a.reads.broken = true
	} else if a.spec.Phase == stdlib.Constant {
		c.consts.fold(t.Expr)
		t.Expr = constant(a.value, t.Range)
	}
	a.checked = typed{t.Expr, c.sizes.limit(t.typ)}
	c.markChecked(&a.progress)
	return a.checked
}

func (c *checker) markChecked(p *progress) {
	*p = checked
	if c.trials > 0 {
		c.checkedInTrial = append(c.checkedInTrial, p)
	}
}

func (c *checker) attrValue(a *attr) typed {
	want := wanted{a.spec.Type, a.spec.Name}
	switch {
	case a.customCheck != nil:
		return a.customCheck(a.tree)
	case a.spec.OneOrMany:
		return typed{c.oneOrMany(a.tree, want), types.List(want.typ)}
	case want.typ.Kind == types.KindAny:
		return c.infer(a.tree, wanted{})
	case a.spec.Form == stdlib.Duration:
		t := c.infer(a.tree, want)
		if t.typ.Kind == types.KindNumber {
			d := diag.Errorf(ruleid.TypeMismatch, t.Range, "%s must be a duration, not a number", want.what).
				WithFix(kind.DurationFix)
			t.Expr = c.fail(d, t.Expr)
		}
		return typed{c.convert(t, want), want.typ}
	}
	return typed{c.expect(a.tree, want), want.typ}
}

// constants resolves and checks a block whose attributes can refer to nothing.
func (c *checker) constants(b *block) {
	(&resolver{unit: c.unit}).block(b)
	c.checkBlock(b)
}

// withoutArgs returns a copy of e without its arguments.
func withoutArgs(e *ir.Expr) *ir.Expr {
	out := *e
	out.Args = nil
	if len(e.Args) > 0 {
		out.Args = make([]*ir.Expr, 0, len(e.Args))
	}
	return &out
}
