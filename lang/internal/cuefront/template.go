package cuefront

import (
	"reflect"
	"strings"

	"cuelang.org/go/cue/ast"
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"dzplan/lang/diag"
	"dzplan/lang/internal/hclfront"
	"dzplan/stdlib"
)

// stringExpr reads a CUE string as an HCL template or, where a type or a stage
// is wanted, as an expression. Written is what spells it in CUE, or nil.
func (l *lowering) stringExpr(s string, written ast.Expr, form stdlib.Form, at diag.Range) hclsyntax.Expression {
	place := l.trace(s, written, at)
	top := diag.Pos{Line: 1, Column: 1}
	var (
		expr  hclsyntax.Expression
		diags diag.List
	)
	switch {
	case strings.Contains(s, "${") || strings.Contains(s, "%{"):
		expr, diags = hclfront.Template([]byte(s), at.File, top)
	case form == stdlib.TypeExpr || form == stdlib.Stages:
		expr, diags = hclfront.Expression([]byte(s), at.File, top)
	default:
		inner := &hclsyntax.LiteralValueExpr{Val: cty.StringVal(s), SrcRange: hclRange(place(0, len(s)))}
		return &hclsyntax.TemplateExpr{Parts: []hclsyntax.Expression{inner}, SrcRange: hclRange(at)}
	}
	if diags != nil {
		value := newText("", s)
		for _, d := range diags {
			d.Range = place(value.offset(d.Range.Start), value.offset(d.Range.End))
			l.diags = append(l.diags, d)
		}
		return &hclsyntax.LiteralValueExpr{Val: cty.StringVal(s), SrcRange: hclRange(at)}
	}
	rangeMapper{place, map[*hclsyntax.AnonSymbolExpr]bool{}}.move(reflect.ValueOf(expr))
	if template, ok := expr.(*hclsyntax.TemplateExpr); ok {
		template.SrcRange = hclRange(at) // with its quotes, as in HCL
	}
	return expr
}

// A rangeMapper moves every range in an HCL tree from the string's value to the CUE
// file. It uses reflection because HCL's own walk leaves out keys and traversals.
type rangeMapper struct {
	place   locator
	symbols map[*hclsyntax.AnonSymbolExpr]bool // the only nodes that a tree holds twice
}

func (m rangeMapper) move(v reflect.Value) {
	switch node := v.Interface().(type) {
	case nil, cty.Value, *hclsyntax.Operation:
		return
	case hcl.Range:
		v.Set(reflect.ValueOf(hclRange(m.place(node.Start.Byte, node.End.Byte))))
		return
	case *hclsyntax.AnonSymbolExpr:
		if !m.symbols[node] {
			m.symbols[node] = true
			m.move(reflect.ValueOf(&node.SrcRange).Elem())
		}
		return
	}
	switch v.Kind() {
	case reflect.Pointer:
		m.move(v.Elem())
	case reflect.Interface: // what it holds cannot be changed in place
		held := reflect.New(v.Elem().Type()).Elem()
		held.Set(v.Elem())
		m.move(held)
		v.Set(held)
	case reflect.Slice:
		for i := range v.Len() {
			m.move(v.Index(i))
		}
	case reflect.Struct:
		for i := range v.NumField() {
			if v.Field(i).CanSet() {
				m.move(v.Field(i))
			}
		}
	}
}
