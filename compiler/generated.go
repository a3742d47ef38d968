package compiler

// A generated plan is untrusted text. It goes through the usual passes with two more
// between them, so that nothing is evaluated until it is known to be allowed and cheap:
// its blocks are checked after the schema pass, and its expressions after the order pass.

import (
	"errors"
	"fmt"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/internal/limits"
	"dzplan/internal/ruleid"
	"dzplan/internal/subset"
	"dzplan/lang/diag"
	"dzplan/lang/syntax"
	"dzplan/lang/types"
)

// GeneratedFile is the name that a generated plan has in diagnostics.
const GeneratedFile = "generated.plan.hcl"

// Generated compiles the HCL text of a plan that a model wrote. It accepts only the part of
// the language that such a plan may use, reads no file, and refuses a plan whose
// expressions could take long to evaluate. The plan is nil if there are errors.
func Generated(text string) (*ir.Plan, diag.List) {
	if len(text) > limits.GeneratedSize {
		d := diag.Errorf(ruleid.Syntax, diag.Range{File: GeneratedFile}, "the plan has %d bytes, over the limit of 64 KiB", len(text))
		return nil, diag.List{d.WithFix("shorten the prompts; the agents can read the project themselves")}
	}
	l := &loader{generated: true}
	l.opts.ReadFile = func(string) ([]byte, error) { return nil, errors.New("a generated plan reads no file") }
	u := l.parse(location{name: GeneratedFile, builtin: true}, syntax.Source{Name: GeneratedFile, Text: []byte(text)})
	if u != nil {
		u.compilePlan()
	}
	diags := l.analysis.Diagnostics.Sorted()
	if diags.Has(diag.Error) {
		return nil, diags
	}
	return u.plan, diags
}

// blocksAreAllowed reports each block and attribute that a generated plan cannot have.
func (u *unit) blocksAreAllowed(top *block) bool {
	u.refuseOutsideSubset(top)
	if u.size == 0 || u.size > limits.GeneratedStages {
		u.refuse(u.start(), "use a fanout or a loop for repeated work",
			"a generated plan needs from 1 to %d stages, and this has %d", limits.GeneratedStages, u.size)
	}
	if u.header != nil {
		for _, a := range u.header.attrs {
			if _, _, isLiteral := literalText(a.source); !isLiteral {
				u.refuse(a.at, "write it out in quotes", "the plan's %s must be a plain string", a.spec.Name)
			}
		}
	}
	return len(u.diags) == 0
}

func (u *unit) refuseOutsideSubset(b *block) {
	for _, a := range b.attrs {
		if !subset.HasAttr(b.spec.Type, a.spec.Name) {
			u.refuse(a.at, "remove it", "a generated plan cannot set `%s`", a.spec.Name)
		}
	}
	if b.spec.Stage != nil && kind.Of(b.spec.Stage.Kind).CallsModel && b.attr(kind.AttrModel) == nil {
		u.refuse(b.at, "name one of the allowed routes", "%s has no `model`, which a generated plan must give", b)
	}
	for _, inner := range b.blocks {
		if subset.HasBlock(inner.spec.Type) {
			u.refuseOutsideSubset(inner)
		} else {
			u.refuse(inner.at, "do without it", "a generated plan cannot have a block of type %q", inner.spec.Type)
		}
	}
}

func (u *unit) refuse(at diag.Range, fix, format string, args ...any) {
	u.report(diag.Errorf(ruleid.Schema, at, format, args...).WithFix("%s", fix))
}

// requireTextOutputs makes each output a string, since the caller was compiled without knowing its type.
func (c *checker) requireTextOutputs() {
	for _, b := range c.outputs {
		b.attr("value").customCheck = func(e *ir.Expr) typed {
			want := wanted{types.String, fmt.Sprintf("%s of a generated plan", b)}
			return typed{&ir.Expr{Op: ir.OpConvert, Type: types.String, Args: []*ir.Expr{c.expect(e, want)}, Range: e.Range}, types.String}
		}
	}
}
