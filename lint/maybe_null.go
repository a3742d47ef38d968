package lint

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"dzplan/compiler/ir"
	"dzplan/lang/diag"
	"dzplan/lang/types"
	"dzplan/lint/internal/facts"
)

var maybeNull = &rule{
	id:       "maybe-null",
	severity: diag.Warning,
	doc:      "An unguarded use of a value that may be null, where null fails the run.",
	run: func(p *pass) {
		for _, f := range p.failures() {
			if f.Null == nil {
				continue
			}
			name, named := referenceText(f.Expr, f.Scope)
			subject := name
			if !named {
				name = "VALUE"
				subject = "this value"
			}
			if f.Null.Elements {
				subject = "an element of " + subject
			}
			d := p.at(f.Expr.Range, "%s may be null, but %s", subject, f.Null.Use).WithFix("%s", nullFix(f, name))
			if cause := f.Null.Cause; cause.Range.File != "" {
				d = d.WithRelated(cause.Range, "%s", cause.Why)
			}
			p.report(d)
		}
	},
}

// nullFix avoids try(x, fallback), which returns a null x, and coalesce(x, ""), which fails on one.
func nullFix(f facts.Failure, name string) string {
	fallback, ok := fallbackFor(f.Null.Type)
	switch {
	case f.Null.Elements && f.Null.Type.IsMapping():
		return fmt.Sprintf("drop the nulls: `{ for k, v in %s : k => v if v != null }`", name)
	case f.Null.Elements:
		return fmt.Sprintf("drop the nulls: `[for v in %s : v if v != null]`", name)
	case f.Null.Read != nil:
		read, named := referenceText(f.Null.Read, f.Scope)
		if !named {
			read = name + "[KEY]"
		}
		return fmt.Sprintf("give the whole read a fallback: `try(%s, FALLBACK)`", read)
	case !ok:
		return fmt.Sprintf("use it only where `%s != null`, tested in `?:`, an `if` or the stage's `when`", name)
	}
	return fmt.Sprintf("give it a fallback, as in `(%s != null ? %[1]s : %s)`, or test it in the stage's `when`",
		name, fallback)
}

func fallbackFor(t *types.Type) (string, bool) {
	switch t.Kind {
	case types.KindString:
		return `"none"`, true
	case types.KindEnum:
		return strconv.Quote(t.Values[0]), true
	case types.KindNumber:
		return "0", true
	case types.KindBool:
		return "false", true
	case types.KindList, types.KindSet:
		return "[]", true
	case types.KindMap:
		return "{}", true
	}
	return "", false
}

// referenceText writes a reference and the fields read from it as a plan does.
func referenceText(e *ir.Expr, scope *facts.Scope) (text string, ok bool) {
	switch to := scope.Resolve(e); {
	case to.Stage != nil:
		return fmt.Sprintf("%s.%s.%s", to.Stage.Kind, e.Name, e.Field), true
	case e.IsRef():
		return e.String(), true
	case e.Op == ir.OpVar:
		return strings.TrimSuffix(e.Name, "'"), true
	case e.Op == ir.OpAttr:
		of, ok := referenceText(e.Args[0], scope)
		if !hclsyntax.ValidIdentifier(e.Name) {
			return fmt.Sprintf("%s[%q]", of, e.Name), ok
		}
		return of + "." + e.Name, ok
	}
	return "", false
}
