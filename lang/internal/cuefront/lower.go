package cuefront

import (
	"iter"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"dzplan/internal/ruleid"
	"dzplan/internal/spell"
	"dzplan/internal/values"
	"dzplan/lang/diag"
	"dzplan/lang/syntax"
	"dzplan/stdlib"
)

// maxPlanSize limits all of a plan's data together, counted as by [values.Size].
const maxPlanSize = 4 * values.MaxSize

// A lowering turns CUE's data into the syntax model. It skips values that are
// invalid or incomplete, for which CUE's validation has better messages.
type lowering struct {
	*sources
	depth     int
	size      int
	attrStart int              // the size when the current attribute began
	overLimit *diag.Diagnostic // ends the lowering
	diags     diag.List
}

func newLowering(s *sources) *lowering { return &lowering{sources: s} }

// A field is a field of CUE's data, and where it is declared.
type field struct {
	name          string
	value         cue.Value
	label, extent diag.Range
}

// fieldsOf yields a struct's regular fields. One without a place of its own gets the struct's.
func (l *lowering) fieldsOf(v cue.Value, at diag.Range) iter.Seq[field] {
	return func(yield func(field) bool) {
		for name, value := range l.members(v, at) {
			if !yield(l.locate(name, value, at)) {
				return
			}
		}
	}
}

func (l *lowering) members(v cue.Value, at diag.Range) iter.Seq2[string, cue.Value] {
	return func(yield func(string, cue.Value) bool) {
		it, err := resolved(v).Fields()
		if err != nil {
			return
		}
		l.depth++
		defer func() { l.depth-- }()
		for it.Next() {
			if !it.Selector().IsString() || it.Selector().ConstraintType() != 0 {
				continue
			}
			name := it.Selector().Unquoted()
			if !l.countElement(len(name), at) || !yield(name, it.Value()) {
				return
			}
		}
	}
}

func (l *lowering) locate(name string, v cue.Value, fallback diag.Range) field {
	f := field{name, v, fallback, fallback}
	if decl := l.declaration(v, name); decl != nil {
		f.label = l.rangeOf(decl.Label, fallback)
		f.extent = l.rangeOf(decl, fallback)
	}
	return f
}

// countElement counts one element with some text, and reports whether the plan is still within its limits.
func (l *lowering) countElement(text int, at diag.Range) bool {
	var d diag.Diagnostic
	l.size += values.ElemSize + text
	switch {
	case l.overLimit != nil:
		return false
	case l.depth > syntax.MaxNesting:
		d = tooDeep(at)
	case l.size > maxPlanSize:
		d = diag.Errorf(ruleid.Syntax, at, "the CUE yields more data than the limit of %d MiB", maxPlanSize>>20).
			WithFix(generateLess)
	case l.size-l.attrStart > values.MaxSize:
		d = diag.Errorf(ruleid.Syntax, at, "%v", values.ErrTooLarge).
			WithFix("keep large data in a file that a stage reads")
	default:
		return true
	}
	l.overLimit = &d
	return false
}

func (l *lowering) body(v cue.Value, spec *stdlib.Block, at diag.Range) (body syntax.Body) {
	if spec.Type == "" && !l.isStruct(v, at, "a plan", "plan: NAME: {...}") {
		return body
	}
	for name, value := range l.members(v, at) {
		l.attrStart = l.size
		switch inner := blockFor(spec, name, value); {
		case inner == nil:
			f := l.locate(name, value, at)
			body.Attrs = append(body.Attrs, &syntax.Attr{
				Name: name, NameRange: f.label, Expr: l.expr(value, formOf(spec, name), f.label),
			})
		case inner.Named:
			body.Blocks = append(body.Blocks, l.namedBlocks(name, value, inner, at)...)
		default:
			if f := l.locate(name, value, at); l.isStruct(value, f.label, name, name+": {...}") {
				body.Blocks = append(body.Blocks, &syntax.Block{
					Type: name, Body: l.body(value, inner, f.label), Header: f.label, Range: f.extent,
				})
			}
		}
	}
	return body
}

// blockFor returns the type of block that a field stands for, or nil for an
// attribute. A misspelled keyword stays a block, for the compiler to report as one.
func blockFor(spec *stdlib.Block, name string, v cue.Value) *stdlib.Block {
	if inner := spec.Block(name); inner != nil || spec.Attr(name) != nil || resolved(v).Kind() != cue.StructKind {
		return inner
	}
	var keywords []string
	for _, inner := range spec.Blocks {
		keywords = append(keywords, inner.Type)
	}
	for _, a := range spec.Attrs {
		keywords = append(keywords, a.Name)
	}
	return spec.Block(spell.Closest(name, keywords))
}

func formOf(spec *stdlib.Block, name string) stdlib.Form {
	if a := spec.Attr(name); a != nil {
		return a.Form
	}
	return stdlib.Value
}

func (l *lowering) namedBlocks(
	keyword string, group cue.Value, spec *stdlib.Block, at diag.Range,
) (blocks []*syntax.Block) {
	shape := spec.Type + ": NAME: {...}"
	if resolved(group).Kind() != cue.StructKind {
		l.isStruct(group, l.locate(keyword, group, at).label, keyword, shape)
		return nil
	}
	for f := range l.fieldsOf(group, at) {
		if !l.isStruct(f.value, f.label, keyword+"."+f.name, shape) {
			continue
		}
		blocks = append(blocks, &syntax.Block{
			Type: keyword, Labels: []syntax.Label{{Name: f.name, Range: f.label}},
			Body: l.body(f.value, spec, f.label), Header: l.withKeyword(f.label, keyword),
			Range: l.withKeyword(f.extent, keyword),
		})
	}
	return blocks
}

// withKeyword widens a range that starts at the name in `agent: code: {` to the keyword.
func (l *lowering) withKeyword(r diag.Range, keyword string) diag.Range {
	t := l.texts[r.File]
	prefix := keyword + ": "
	if start := t.offset(r.Start) - len(prefix); start >= 0 && t.content[start:start+len(prefix)] == prefix {
		r.Start = t.pos(start)
	}
	return r
}

func (l *lowering) isStruct(v cue.Value, at diag.Range, what, shape string) bool {
	kind := resolved(v).Kind()
	if kind != cue.StructKind {
		l.diags = append(l.diags, diag.Errorf(ruleid.Schema, at, "%s must be a struct, but its type is %s", what, kind).
			WithFix("write `%s`", shape))
	}
	return kind == cue.StructKind
}

// expr lowers an attribute's value, or a part of it.
func (l *lowering) expr(v cue.Value, form stdlib.Form, fallback diag.Range) hclsyntax.Expression {
	written := sourceExpr(v)
	at := l.rangeOf(written, fallback)
	scalar := cty.NullVal(cty.DynamicPseudoType)
	v = resolved(v)
	switch v.Kind() {
	case cue.StringKind:
		if s, _ := v.String(); l.countElement(len(s)-values.ElemSize, at) {
			return l.stringExpr(s, written, form, at)
		}
	case cue.BoolKind:
		b, _ := v.Bool()
		scalar = cty.BoolVal(b)
	case cue.IntKind, cue.FloatKind:
		digits, _ := v.MarshalJSON()
		var err error
		scalar, err = values.ParseNumber(string(digits))
		if err != nil {
			l.diags = append(l.diags, diag.Errorf(ruleid.TypeMismatch, at, "%v", err).
				WithFix("write it as a string if it is not for arithmetic"))
		}
	case cue.BytesKind:
		l.diags = append(l.diags,
			diag.Errorf(ruleid.TypeMismatch, at, "a plan has no bytes, which is what single quotes make in CUE").
				WithFix("use double quotes"))
	case cue.ListKind:
		return l.tuple(v, form, at)
	case cue.StructKind:
		l.refuseBareReference(written, form, at)
		object := &hclsyntax.ObjectConsExpr{SrcRange: hclRange(at), OpenRange: hclRange(at)}
		for f := range l.fieldsOf(v, at) {
			key := l.stringExpr(f.name, nil, stdlib.Value, f.label)
			object.Items = append(object.Items, hclsyntax.ObjectConsItem{
				KeyExpr: key, ValueExpr: l.expr(f.value, stdlib.Value, f.label),
			})
		}
		return object
	}
	return &hclsyntax.LiteralValueExpr{Val: scalar, SrcRange: hclRange(at)}
}

// refuseBareReference catches `prompt: input.task`, which is valid CUE for a copy of the input's block.
func (l *lowering) refuseBareReference(written ast.Expr, form stdlib.Form, at diag.Range) {
	selector, ok := written.(*ast.SelectorExpr)
	if !ok {
		return
	}
	keyword, ok := selector.X.(*ast.Ident)
	if !ok || stdlib.PlanFile().Block(keyword.Name) == nil || !stdlib.PlanFile().Block(keyword.Name).Named {
		return
	}
	name, _, _ := ast.LabelName(selector.Sel)
	reference := keyword.Name + "." + name
	quoted := "${" + reference + "}"
	if form == stdlib.Stages {
		quoted = reference
	}
	l.diags = append(l.diags,
		diag.Errorf(ruleid.TypeMismatch, at, "outside a string, %s is a copy of that block", reference).
			WithFix("write %q", quoted))
}

func (l *lowering) tuple(v cue.Value, form stdlib.Form, at diag.Range) hclsyntax.Expression {
	tuple := &hclsyntax.TupleConsExpr{SrcRange: hclRange(at), OpenRange: hclRange(at)}
	l.depth++
	defer func() { l.depth-- }()
	for it, err := v.List(); err == nil && it.Next() && l.countElement(0, at); {
		tuple.Exprs = append(tuple.Exprs, l.expr(it.Value(), form, at))
	}
	return tuple
}
