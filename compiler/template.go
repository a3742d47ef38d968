package compiler

import (
	"maps"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/ruleid"
	"dzplan/internal/values"
	"dzplan/lang"
	"dzplan/lang/diag"
	"dzplan/lang/syntax"
	"dzplan/lang/types"
)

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
		if _, isText := values.Text(e.Value); isText {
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
	if _, isText := values.Text(parts[0].Value); isText && len(parts) == 1 {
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

func (c *checker) templateFile(call *ir.Expr) typed {
	given, ok := c.templateVariables(call, "templatefile(path, variables)")
	if !ok {
		return typed{bad(call.Range, given.Expr), types.String}
	}
	return templateResult(call, given, c.forEachFile(call, func(src syntax.Source) *ir.Expr {
		text, ok := c.text(call, src)
		if !ok {
			return nil
		}
		reported := len(c.diags)
		expanded := c.expandTemplate(call, src.Name, text, given)
		for i, d := range c.diags[reported:] {
			if d.Range != call.Range {
				c.diags[reported+i] = d.WithRelated(call.Range, "the template is used here")
			}
		}
		return expanded
	}))
}

func (c *checker) templateString(call *ir.Expr) typed {
	given, ok := c.templateVariables(call, "templatestring(template, variables)")
	if !ok {
		return typed{bad(call.Range, given.Expr), types.String}
	}
	spec := textArg{
		what:    "the template",
		problem: "templatestring compiles its template, so the template must be a constant",
		fix: "write it out with $${name} for each variable, or read it with file(...); " +
			"to fill in other text, use replace(...)",
	}
	return templateResult(call, given, c.forEachValue(call.Args[0], spec, func(text string, at diag.Range) *ir.Expr {
		// The text is in no file, so every position in it becomes that of the argument.
		reported := len(c.diags)
		used := len(c.uses)
		expanded := c.expandTemplate(call, "", text, given)
		c.uses = slices.Concat(c.uses[:used], slices.DeleteFunc(c.uses[used:], func(u Use) bool {
			return u.Range.File == ""
		}))
		for i := reported; i < len(c.diags); i++ {
			if c.diags[i].Range.File == "" {
				c.diags[i].Range = at
				c.diags[i].Related = nil
			}
		}
		expanded.Walk(func(e *ir.Expr) bool {
			if e.Range.File == "" && e.Range != (diag.Range{}) {
				e.Range = at
			}
			return true
		})
		return expanded
	}))
}

// templateVariables checks a template function's arguments, except for the first.
func (c *checker) templateVariables(call *ir.Expr, form string) (given typed, ok bool) {
	if !c.arity(call, 2, 2, form) {
		return typed{bad(call.Range), types.Any}, false
	}
	given = c.infer(call.Args[1], wanted{})
	if c.inTemplate {
		c.report(diag.Errorf(ruleid.TypeMismatch, call.Range, "a template cannot call %s", call.Name).
			WithFix("call it in the plan, and pass the text in as a variable"))
		return given, false
	}
	if given.typ.Kind != types.KindObject && given.Op != ir.OpBad {
		c.report(diag.Errorf(ruleid.TypeMismatch, given.Range, "a template's variables must be an object, not %s",
			describe(given.typ)).WithFix("write `{ name = value }`"))
	}
	return given, true
}

// templateResult keeps the variables in a failed call, so that they still count as read.
func templateResult(call *ir.Expr, given typed, result *ir.Expr) typed {
	if result == nil {
		return typed{bad(call.Range, given.Expr), types.String}
	}
	return orBad(call, result, types.String)
}

// expandTemplate checks a template with its variables' types, and then puts their
// expressions in their place, which leaves an ordinary template. It returns nil after an error.
func (c *checker) expandTemplate(call *ir.Expr, file, text string, given typed) *ir.Expr {
	if given.typ.Kind != types.KindObject || c.expander.overLimit() {
		return nil
	}
	source, diags := lang.ParseTemplate(text, file, diag.Pos{Line: 1, Column: 1})
	c.report(diags...)
	if diags != nil {
		return nil
	}

	r := resolver{unit: c.unit, template: true}
	outer := c.surroundings
	c.surroundings = surroundings{inTemplate: true}
	fields := map[string]*ir.Expr{}
	for _, f := range given.typ.Fields {
		fields[f.Name] = fieldOf(given.Expr, f.Name)
		c.variables = append(c.variables, typedVariable{f.Name, f.Type})
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		r.variables = append(r.variables, variable{written: name, bound: name})
	}
	body := c.template(&ir.Expr{Op: ir.OpTemplate, Args: []*ir.Expr{r.expr(source)}})
	c.surroundings = outer

	out := c.expander.substitute(body.Expr, fields)
	if c.expander.overLimit() {
		c.report(diag.Errorf(ruleid.Syntax, call.Range, "templates expand past the limit of %d terms", maxExpansion).
			WithFix("name the variables' values in locals, and pass those"))
		return nil
	}
	return out
}

// fieldOf returns the expression for one field of an object.
func fieldOf(object *ir.Expr, name string) *ir.Expr {
	for i := 0; object.Op == ir.OpObject && i < len(object.Args); i += 2 {
		if key, _ := values.Text(object.Args[i].Value); key == name {
			return object.Args[i+1]
		}
	}
	return &ir.Expr{Op: ir.OpAttr, Name: name, Args: []*ir.Expr{object}, Range: object.Range}
}
