package compiler

import (
	"errors"
	"math"
	"slices"

	"dzplan/compiler/ir"
	"dzplan/internal/ruleid"
	"dzplan/internal/spell"
	"dzplan/lang/diag"
	"dzplan/lang/types"
	"dzplan/stdlib"
)

func (c *checker) call(e *ir.Expr, want wanted) typed {
	switch e.Name {
	case "try":
		if !c.arity(e, 1, math.MaxInt, "try(value, fallbacks...)") {
			return typed{bad(e.Range), types.Any}
		}
		return c.alternatives(&ir.Expr{Op: ir.OpTry, Range: e.Range}, e.Args, want)
	case "can":
		if !c.arity(e, 1, 1, "can(value)") {
			return typed{bad(e.Range), types.Bool}
		}
		arg := c.infer(e.Args[0], wanted{})
		return typed{&ir.Expr{Op: ir.OpCan, Args: []*ir.Expr{arg.Expr}, Range: e.Range}, types.Bool}
	case "file":
		return c.file(e)
	case "filebase64":
		return c.fileBase64(e)
	case "filesha256":
		return c.fileSHA256(e)
	case "fileexists":
		return c.fileExists(e)
	case "fileset":
		return c.fileSet(e)
	case "templatestring":
		return c.templateString(e)
	case "templatefile":
		return c.templateFile(e)
	}
	if f := stdlib.Func(e.Name); f != nil {
		return c.function(e, f)
	}
	names := keywordNames(stdlib.SpecialForms())
	for _, f := range stdlib.Functions() {
		names = append(names, f.Name)
	}
	d := diag.Errorf(ruleid.UnknownReference, e.Range, "there is no function %q", e.Name).
		WithFix("functions are pure and have Terraform's names; for anything else, use an exec stage")
	if e.Name == "len" {
		d = d.WithFix(`did you mean "length"?`)
	} else if near := spell.Closest(e.Name, names); near != "" {
		d = d.WithFix("did you mean %q?", near)
	}
	c.report(d)
	return c.inferInvalid(e)
}

func keywordNames(keywords []stdlib.Keyword) []string {
	names := make([]string, len(keywords))
	for i, k := range keywords {
		names[i] = k.Name
	}
	return names
}

// arity checks the number of arguments to a special form.
func (c *checker) arity(call *ir.Expr, least, most int, form string) bool {
	n := len(call.Args)
	switch {
	case n < least || n > most:
		c.report(diag.Errorf(ruleid.TypeMismatch, call.Range, "wrong number of arguments to %s: %d", call.Name, n).
			WithFix("write %s", form))
	case call.Args[n-1].Op == ir.OpSpread:
		c.report(diag.Errorf(ruleid.TypeMismatch, call.Range, "%s cannot take its arguments from a list", call.Name).
			WithFix("write each of them out"))
	default:
		return true
	}
	return false
}

func (c *checker) function(e *ir.Expr, f *stdlib.Function) typed {
	out := withoutArgs(e)
	spread := false
	given := make([]typed, len(e.Args))
	for i, arg := range e.Args {
		spread = arg.Op == ir.OpSpread
		if spread {
			arg = arg.Args[0]
		}
		given[i] = c.infer(arg, wanted{})
		if spread {
			given[i].Expr = &ir.Expr{Op: ir.OpSpread, Args: []*ir.Expr{given[i].Expr}, Range: given[i].Range}
		}
	}
	if !spread {
		c.unifyArguments(f.Name, given)
	}
	args := make([]*types.Type, len(given))
	for i, t := range given {
		out.Args = append(out.Args, t.Expr)
		args[i] = t.typ
	}
	result, err := f.Check(args, spread)
	if err != nil {
		at := e.Range
		if problem, ok := errors.AsType[*stdlib.ArgError](err); ok && problem.Index < len(e.Args) {
			at = e.Args[problem.Index].Range
		}
		d := diag.Errorf(ruleid.TypeMismatch, at, "%v", err).WithFix("write %s", f.Signature())
		return typed{c.fail(d, out.Args...), types.Any}
	}
	if c.returnsStructural(f.Name, given) {
		c.structural[out] = true
	}
	if (f.Name == "contains" || f.Name == "index") && !spread &&
		!c.checkSearch(typed{out.Args[0], args[0]}, typed{out.Args[1], args[1]}) {
		out = bad(e.Range, out.Args...)
	}
	return typed{out, result}
}

// checkSearch checks contains or index as if the sought value were compared with
// each element by ==.
func (c *checker) checkSearch(list, sought typed) bool {
	if list.Op == ir.OpLocal {
		if written := c.localAttr(list.Expr); written.progress == checked {
			list = written.checked
		}
	}
	valid := c.inEnum(sought.Expr, elementType(list.typ))
	if list.Op == ir.OpTuple {
		outsideEnum := func(element *ir.Expr) bool { return !c.inEnum(element, sought.typ) }
		valid = !slices.ContainsFunc(list.Args, outsideEnum) && valid
	}
	if valid && list.typ.IsSequence() {
		valid = c.comparable(typed{bad(list.Range), elementType(list.typ)}, sought, sought.Range)
	}
	return valid
}
