package compiler

import (
	"maps"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/ruleid"
	"dzplan/lang"
	"dzplan/lang/diag"
	"dzplan/lang/types"
)

// textOf returns the value of a constant string.
func textOf(e *ir.Expr) (string, bool) {
	if e.Op != ir.OpConst || e.Value.IsNull() || e.Value.Type() != cty.String {
		return "", false
	}
	return e.Value.AsString(), true
}

// normalizeTemplate flattens nested templates, drops empty text and joins adjacent
// text, so that the IR does not depend on how the template was quoted.
func normalizeTemplate(template *ir.Expr) *ir.Expr {
	var parts, run []*ir.Expr
	flush := func() {
		var text strings.Builder
		for _, e := range run {
			text.WriteString(e.Value.AsString())
		}
		if text.Len() > 0 && len(run) == 1 {
			parts = append(parts, run[0])
		} else if text.Len() > 0 {
			parts = append(parts, constant(cty.StringVal(text.String()), run[0].Range))
		}
		run = run[:0]
	}
	template.Walk(func(e *ir.Expr) bool {
		if _, isText := textOf(e); isText {
			run = append(run, e)
		} else if e.Op != ir.OpTemplate {
			flush()
			parts = append(parts, e)
		}
		return e.Op == ir.OpTemplate
	})
	flush()
	if len(parts) == 0 {
		return constant(cty.StringVal(""), template.Range)
	}
	if _, isText := textOf(parts[0]); isText && len(parts) == 1 {
		return constant(parts[0].Value, template.Range)
	}
	return &ir.Expr{Op: ir.OpTemplate, Args: parts, Range: template.Range}
}

func (c *checker) template(e *ir.Expr) typed {
	out := withoutArgs(e)
	for _, arg := range e.Args {
		part := c.infer(arg, wanted{})
		d := func() diag.Diagnostic {
			return diag.Errorf(ruleid.TypeMismatch, arg.Range,
				"%s cannot be used in a template, which takes strings, numbers and bools", describe(part.typ))
		}
		switch part.typ.Kind {
		case types.KindString, types.KindEnum, types.KindNumber, types.KindBool, types.KindAny:
		case types.KindNull:
			part.Expr = c.fail(d().WithFix("write \"\" for no text"), part.Expr)
		case types.KindPatch:
			part.Expr = c.fail(d().WithFix("give it to an agent or review with `attach`"), part.Expr)
		default:
			part.Expr = c.fail(d().WithFix("wrap it in jsonencode(...), or pick the part that you mean"), part.Expr)
		}
		out.Args = append(out.Args, part.Expr)
	}
	return typed{normalizeTemplate(out), types.String}
}

// readText reads the file that the first argument of a call names.
func (c *checker) readText(call *ir.Expr) (name, text string, ok bool) {
	arg := c.expect(call.Args[0], wanted{types.String, "the path"})
	v, valid := c.consts.evaluate(arg)
	switch {
	case !valid || c.readsOf(arg).broken:
		return "", "", false
	case !v.IsKnown() || v.IsNull():
		c.report(diag.Errorf(ruleid.TypeMismatch, arg.Range,
			"%s reads its file at compile time, so the path must be a constant", call.Name).
			WithFix("write the path out; to read a file during the run, use an exec stage"))
		return "", "", false
	case isAbsolute(v.AsString()):
		c.report(diag.Errorf(ruleid.TypeMismatch, arg.Range, "%q is an absolute path", v.AsString()).
			WithFix("write a path relative to this plan"))
		return "", "", false
	}
	c.consts.fold(arg)
	src, problem := c.loader.open(c.where.resolve(v.AsString()), arg.Range)
	if problem != nil {
		c.report(*problem)
		return "", "", false
	}
	c.uses = append(c.uses, Use{Range: arg.Range, Definition: diag.Range{File: src.Name}})
	data, diags := lang.Text(src.Name, src.Text)
	for _, d := range diags {
		c.report(d.WithRelated(call.Range, "it is read here"))
	}
	return src.Name, string(data), diags == nil
}

func (c *checker) file(call *ir.Expr) typed {
	if !c.arity(call, 1, 1, "file(path)") {
		return typed{bad(call.Range), types.String}
	}
	_, text, ok := c.readText(call)
	if !ok {
		return typed{bad(call.Range), types.String}
	}
	return typed{constant(cty.StringVal(text), call.Range), types.String}
}

// templateFile checks a template with its variables' types, and then puts their
// expressions in their place, which leaves an ordinary template.
func (c *checker) templateFile(call *ir.Expr) typed {
	if !c.arity(call, 2, 2, "templatefile(path, variables)") {
		return typed{bad(call.Range), types.String}
	}
	given := c.infer(call.Args[1], wanted{})
	failed := typed{bad(call.Range, given.Expr), types.String}
	if c.inTemplate {
		c.report(diag.Errorf(ruleid.TypeMismatch, call.Range, "a template cannot call templatefile").
			WithFix("call it in the plan, and pass the text in as a variable"))
		return failed
	}
	name, text, ok := c.readText(call)
	if given.typ.Kind != types.KindObject && given.Op != ir.OpBad {
		c.report(diag.Errorf(ruleid.TypeMismatch, given.Range, "a template's variables must be an object, not %s",
			describe(given.typ)).WithFix("write `{ name = value }`"))
	}
	if !ok || given.typ.Kind != types.KindObject || c.expander.overLimit() {
		return failed
	}
	source, diags := lang.ParseTemplate(text, name, diag.Pos{Line: 1, Column: 1})
	c.report(diags...)
	if diags != nil {
		return failed
	}

	r := resolver{unit: c.unit, template: true}
	outer := c.variables
	reported := len(c.diags)
	values := map[string]*ir.Expr{}
	c.variables = nil
	c.inTemplate = true
	for _, f := range given.typ.Fields {
		values[f.Name] = fieldOf(given.Expr, f.Name)
		c.variables = append(c.variables, typedVariable{f.Name, f.Type})
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		r.variables = append(r.variables, variable{written: name, bound: name})
	}
	body := c.template(&ir.Expr{Op: ir.OpTemplate, Args: []*ir.Expr{r.expr(source)}})
	c.variables = outer
	c.inTemplate = false
	for i, d := range c.diags[reported:] {
		c.diags[reported+i] = d.WithRelated(call.Range, "the template is used here")
	}

	out := *c.expander.substitute(body.Expr, values)
	if c.expander.overLimit() {
		c.report(diag.Errorf(ruleid.Syntax, call.Range, "templates expand past the limit of %d terms", maxExpansion).
			WithFix("name the variables' values in locals, and pass those"))
		return failed
	}
	out.Range = call.Range
	return typed{&out, types.String}
}

// fieldOf returns the expression for one field of an object.
func fieldOf(object *ir.Expr, name string) *ir.Expr {
	for i := 0; object.Op == ir.OpObject && i < len(object.Args); i += 2 {
		if key, _ := textOf(object.Args[i]); key == name {
			return object.Args[i+1]
		}
	}
	return &ir.Expr{Op: ir.OpAttr, Name: name, Args: []*ir.Expr{object}, Range: object.Range}
}
