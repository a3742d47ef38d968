package lang

import (
	"reflect"

	"github.com/hashicorp/hcl/v2"

	"dzplan/internal/loopplan"
	"dzplan/lang/diag"
	"dzplan/lang/internal/hclfront"
	"dzplan/lang/syntax"
)

// parseLoopPlan translates loop-plan/1 to HCL and parses that, so that a plan and
// the output of `dzplan import` always mean the same.
func parseLoopPlan(src syntax.Source) (*syntax.File, diag.List) {
	plan, diags := loopplan.Parse(src.Name, src.Text)
	if plan == nil {
		return nil, diags
	}
	translation := plan.Translate()
	src.Text = translation.Text
	file, diags := hclfront.Parse(src)
	relocate(reflect.ValueOf(diags), translation.Origin)
	if file == nil {
		return nil, diags
	}
	relocate(reflect.ValueOf(file), translation.Origin)
	file.Imported = &syntax.Imported{Schema: loopplan.Schema, Digest: plan.Digest(), Document: plan.Document()}
	return file, nil
}

// relocate replaces every range within v, a position in the generated HCL, with the
// position in the JSON from which its first line came. HCL's trees keep ranges in
// dozens of fields, so reflection finds them by type. A node may be shared, and is
// changed only once.
func relocate(v reflect.Value, origin func(line int) diag.Range) {
	seen := map[any]bool{}
	var walk func(reflect.Value)
	walk = func(v reflect.Value) {
		switch v.Kind() {
		case reflect.Pointer:
			if !v.IsNil() && !seen[v.Interface()] {
				seen[v.Interface()] = true
				walk(v.Elem())
			}
		case reflect.Interface:
			if !v.IsNil() { // what an interface holds cannot be set in place
				held := reflect.New(v.Elem().Type()).Elem()
				held.Set(v.Elem())
				walk(held)
				v.Set(held)
			}
		case reflect.Slice:
			for i := range v.Len() {
				walk(v.Index(i))
			}
		case reflect.Struct:
			switch r := v.Addr().Interface().(type) {
			case *diag.Range:
				*r = origin(r.Start.Line)
			case *hcl.Range:
				to := origin(r.Start.Line)
				r.Start = hcl.Pos{Line: to.Start.Line, Column: to.Start.Column}
				r.End = hcl.Pos{Line: to.End.Line, Column: to.End.Column}
			default:
				for i := range v.NumField() {
					if field := v.Field(i); field.CanSet() {
						walk(field)
					}
				}
			}
		default:
		}
	}
	walk(v)
}
