package compiler

// The check pass gives every expression a type, and writes out each conversion
// that the run must make. It leaves the resolved trees as they are and builds
// new ones, so an attribute can be checked again; state.go relies on that.
//
// An attribute is checked when its type is first asked for. The pass asks in
// dependency order, so the question seldom leads further than one step.

import (
	"cmp"
	"errors"

	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/internal/ruleid"
	"dzplan/internal/values"
	"dzplan/lang/diag"
	"dzplan/lang/syntax"
	"dzplan/lang/types"
	"dzplan/stdlib"
)

// typed is a checked expression. Where checking failed, the type is what was
// wanted, or Any, both of which draw no further complaint.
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

// reads sums up what an expression depends on, through locals too.
type reads struct {
	runtimeRef *ir.Expr // a reference that has no value before the run, if there is one
	broken     bool     // a fault in it has been reported
	nullable   bool     // its value may be null
}

type typedVariable struct {
	name string
	typ  *types.Type
}

type checker struct {
	*unit
	variables      []typedVariable // innermost last
	inTemplate     bool
	expanded       int // nodes that templatefile has copied
	depth          int // of the expressions being checked, through locals
	trials         int // open ones
	checkedInTrial []*progress
	sizes          map[*types.Type]typeSize
}

func newChecker(u *unit) *checker { return &checker{unit: u, sizes: map[*types.Type]typeSize{}} }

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
	a.progress, a.value = checking, cty.DynamicVal
	outer, inTemplate := c.variables, c.inTemplate
	c.variables, c.inTemplate = nil, false
	t := c.attrValue(a)
	c.variables, c.inTemplate = outer, inTemplate

	var valid bool
	a.value, valid = c.evaluate(t.Expr)
	a.reads = c.readsOf(t.Expr)
	if !valid || !a.validate(c.unit, t.Expr) {
		t.Expr, a.value, a.reads.broken = bad(t.Range, t.Expr), cty.DynamicVal, true
	} else if a.spec.Phase == stdlib.Constant {
		c.fold(t.Expr)
		t.Expr = constant(a.value, t.Range)
	}
	a.checked = typed{t.Expr, c.limitSize(t.typ)}
	c.markChecked(&a.progress)
	return a.checked
}

// fold notes that e is replaced by its value. The IR will not show that the
// locals in it are read, so lint must be told not to call them unused.
func (c *checker) fold(e *ir.Expr) {
	e.Walk(func(part *ir.Expr) bool {
		if part.Op != ir.OpLocal {
			return true
		}
		if a := c.localAttr(part); !a.folded {
			a.folded = true
			c.loader.silenced = append(c.loader.silenced, ir.Silence{Rule: "unused", Range: a.at})
			c.fold(a.checked.Expr)
		}
		return false
	})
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
			t.Expr = c.fail(diag.Errorf(ruleid.TypeMismatch, t.Range, "%s must be a duration, not a number", want.what).WithFix(kind.DurationFix), t.Expr)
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

// constant returns a checked attribute's value, if it is set and sound.
func (b *block) constant(name string) (cty.Value, bool) {
	a := b.attr(name)
	if a == nil || a.progress != checked || !a.value.IsWhollyKnown() || a.value.IsNull() {
		return cty.NilVal, false
	}
	return a.value, true
}

func (b *block) text(name string) string {
	if v, ok := b.constant(name); ok {
		return v.AsString()
	}
	return ""
}

func (b *block) texts(name string) []string {
	var texts []string
	if v, ok := b.constant(name); ok {
		for _, element := range v.AsValueSlice() {
			texts = append(texts, element.AsString())
		}
	}
	return texts
}

// evaluate computes as much of an expression as is constant. What fails now
// would fail in every run.
func (c *checker) evaluate(e *ir.Expr) (v cty.Value, valid bool) {
	v, err := e.Eval(c)
	if err == nil {
		return v, true
	}
	at := e.Range
	if placed, ok := errors.AsType[*ir.EvalError](err); ok && placed.Range != (diag.Range{}) {
		at = placed.Range
	}
	c.report(diag.Errorf(ruleid.TypeMismatch, at, "%v", err).WithFix("this is computed from constants, so it would fail in every run"))
	return cty.DynamicVal, false
}

// Lookup makes the checker an [ir.Env] in which only constant locals are known.
func (c *checker) Lookup(ref *ir.Expr) (cty.Value, error) {
	if ref.Op == ir.OpLocal {
		if a := c.localAttr(ref); a.progress == checked {
			return a.value, nil
		}
	}
	return cty.DynamicVal, nil
}

func (c *checker) localAttr(ref *ir.Expr) *attr {
	return c.scopeNamed(ref.Scope).locals[ref.Name].local
}

func (c *checker) readsOf(e *ir.Expr) reads {
	r := reads{nullable: c.nullable(e)}
	e.Walk(func(part *ir.Expr) bool {
		var more reads
		switch part.Op {
		case ir.OpBad:
			more.broken = true
		case ir.OpStage, ir.OpState, ir.OpRound, ir.OpRunID, ir.OpRunModels:
			more.runtimeRef = part
		case ir.OpLocal:
			more = c.localAttr(part).reads
		case ir.OpEachKey, ir.OpEachValue:
			if over := c.stages[part.Scope].stage.attr(kind.AttrOver); over != nil {
				more = over.reads
			}
		}
		r.runtimeRef, r.broken = cmp.Or(r.runtimeRef, more.runtimeRef), r.broken || more.broken
		return true
	})
	return r
}

// nullable reports whether a checked expression may give null.
func (c *checker) nullable(e *ir.Expr) bool {
	switch e.Op {
	case ir.OpConst:
		return e.Value.IsNull()
	case ir.OpInput:
		fallback := c.inputs[e.Name].checked.Default
		return fallback != nil && c.nullable(fallback)
	case ir.OpLocal:
		return c.localAttr(e).reads.nullable
	case ir.OpStage:
		field := c.stages[e.Name].definition().Field(e.Field)
		return kind.IsNullable(field) || field.Type == nil && field.Name == kind.FieldResult
	case ir.OpConvert:
		return c.nullable(e.Args[0])
	case ir.OpCond:
		return c.nullable(e.Args[1]) || c.nullable(e.Args[2])
	case ir.OpState, ir.OpEachValue, ir.OpVar, ir.OpAttr, ir.OpIndex, ir.OpCall, ir.OpTry:
		return true
	}
	return false
}

// A typeSize is the size of a type, were its shared parts written out.
type typeSize struct{ parts, depth int }

// limitSize gives up on a type that is too large to walk, which a few locals that
// each repeat the one before can build. Its values are checked during the run.
func (c *checker) limitSize(t *types.Type) *types.Type {
	if s := c.sizeOf(t); s.parts > values.MaxSize/values.ElemSize || s.depth > 2*syntax.MaxNesting {
		return types.Any
	}
	return t
}

func (c *checker) sizeOf(t *types.Type) typeSize {
	if !t.IsSequence() && !t.IsMapping() {
		return typeSize{parts: 1}
	}
	s, ok := c.sizes[t]
	if !ok {
		for _, part := range t.Parts() {
			inner := c.sizeOf(part)
			s = typeSize{min(s.parts+inner.parts+1, values.MaxSize), max(s.depth, inner.depth+1)}
		}
		c.sizes[t] = s
	}
	return s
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
