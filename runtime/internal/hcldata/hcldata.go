// Package hcldata reads files of plain data in HCL: scripted replies and plan tests.
package hcldata

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"dzplan/internal/ruleid"
	"dzplan/internal/spell"
	"dzplan/internal/values"
	"dzplan/lang/diag"
	"dzplan/lang/syntax"
	"dzplan/lang/types"
)

// A Decoder reads literal values and collects the errors in them. Its methods
// take a nil attribute for one that was not written.
type Decoder struct{ Diags diag.List }

// Report adds an error.
func (d *Decoder) Report(rule string, at hcl.Range, fix, format string, args ...any) {
	d.Diags = append(d.Diags, diag.Errorf(rule, syntax.Range(at), format, args...).WithFix("%s", fix))
}

// ReportHCL reports HCL's errors, at fallback if they have no place.
func (d *Decoder) ReportHCL(rule string, fallback hcl.Range, errs hcl.Diagnostics) {
	for _, e := range errs {
		at := fallback
		fix := strings.Join(strings.Fields(e.Detail), " ")
		if e.Subject != nil {
			at = *e.Subject
		}
		if e.Summary == "Variables not allowed" || e.Summary == "Function calls not allowed" {
			fix = "only literal values may stand here; in a string, write $${ for ${"
		}
		d.Report(rule, at, fix, "%s", strings.ToLower(e.Summary[:1])+e.Summary[1:])
	}
}

// Attributes returns a schema of attributes, where a final ! marks a required one.
func Attributes(names ...string) *hcl.BodySchema {
	var schema hcl.BodySchema
	for _, name := range names {
		name, required := strings.CutSuffix(name, "!")
		schema.Attributes = append(schema.Attributes, hcl.AttributeSchema{Name: name, Required: required})
	}
	return &schema
}

// Optional returns a field whose default is the JSON in fallback.
func Optional(name string, t *types.Type, fallback string) types.Field {
	return types.Field{Name: name, Type: t, Optional: true, Default: json.RawMessage(fallback)}
}

// Content returns the attributes and blocks of a body, and reports any that the schema lacks.
func (d *Decoder) Content(body hcl.Body, schema *hcl.BodySchema) *hcl.BodyContent {
	content, errs := body.Content(schema)
	d.ReportHCL(ruleid.Schema, body.MissingItemRange(), errs)
	return content
}

// Value evaluates an expression. HCL's evaluator has no limit on its work, so
// this refuses the one form in which a few lines can take years: nested `for`s.
func Value(expr hcl.Expression, scope *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	if node, ok := expr.(hclsyntax.Node); ok {
		if errs := hclsyntax.Walk(node, &forDepth{}); errs.HasErrors() {
			return cty.DynamicVal, errs
		}
	}
	return expr.Value(scope)
}

type forDepth struct{ depth int }

func (f *forDepth) Enter(node hclsyntax.Node) hcl.Diagnostics {
	if _, ok := node.(*hclsyntax.ForExpr); ok {
		f.depth++
		if f.depth == 2 {
			return hcl.Diagnostics{{
				Severity: hcl.DiagError, Subject: node.Range().Ptr(),
				Summary: "A `for` cannot stand inside another here", Detail: "write the values out",
			}}
		}
	}
	return nil
}

func (f *forDepth) Exit(node hclsyntax.Node) hcl.Diagnostics {
	if _, ok := node.(*hclsyntax.ForExpr); ok {
		f.depth--
	}
	return nil
}

// Encode returns an attribute as JSON of type t, or nil.
func (d *Decoder) Encode(attr *hcl.Attribute, t *types.Type) json.RawMessage {
	if attr == nil {
		return nil
	}
	v, errs := Value(attr.Expr, nil)
	d.ReportHCL(ruleid.Schema, attr.Range, errs)
	if errs.HasErrors() || !d.knownFields(attr, v, t) {
		return nil
	}
	var encoded json.RawMessage
	v, err := values.Convert(v, t)
	if err == nil {
		encoded, err = values.Encode(v)
	}
	if err != nil {
		d.Report(ruleid.TypeMismatch, attr.Expr.Range(), "", "%s: %v", attr.Name, err)
	}
	return encoded
}

// knownFields reports a misspelt key, which would otherwise pass for an absent one.
func (d *Decoder) knownFields(attr *hcl.Attribute, v cty.Value, t *types.Type) bool {
	if t.Kind == types.KindList && values.IsSequence(v) {
		misspelt := func(elem cty.Value) bool { return !d.knownFields(attr, elem, t.Elem) }
		return !slices.ContainsFunc(v.AsValueSlice(), misspelt)
	}
	if t.Kind != types.KindObject || !values.IsMapping(v) {
		return true
	}
	var names []string
	for _, f := range t.Fields {
		names = append(names, f.Name)
	}
	for _, key := range values.Keys(v) {
		field, ok := t.Field(key)
		if !ok {
			d.Report(ruleid.Schema, attr.Expr.Range(), spell.Hint(key, names), "%s has no field %q", attr.Name, key)
			return false
		}
		if member, _ := values.Member(v, key); !d.knownFields(attr, member, field.Type) {
			return false
		}
	}
	return true
}

// Read stores an attribute of type t in the Go value at target, and reports
// whether it did.
func (d *Decoder) Read(attr *hcl.Attribute, t *types.Type, target any) bool {
	encoded := d.Encode(attr, t)
	if encoded == nil {
		return false
	}
	if json.Unmarshal(encoded, target) != nil { // it has the type, so only a number can fail
		d.Report(ruleid.TypeMismatch, attr.Expr.Range(), "",
			"%s has a number that is too large, or is not whole", attr.Name)
		return false
	}
	return true
}

// Duration returns an attribute such as "90s", or 0.
func (d *Decoder) Duration(attr *hcl.Attribute) time.Duration {
	var text string
	if !d.Read(attr, types.String, &text) {
		return 0
	}
	span, err := time.ParseDuration(text)
	if err != nil || span < 0 {
		d.Report(ruleid.TypeMismatch, attr.Expr.Range(), `write it like "200ms", "90s" or "1h"`,
			"%q is not a duration", text)
	}
	return span
}
