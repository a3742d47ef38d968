package lint

// The half of secret-leak that finds credentials written in a plan. Its
// messages never quote what they found.

import (
	"maps"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/secrets"
	"dzplan/lang/diag"
)

func checkLiterals(p *pass, plan *ir.Plan) {
	checkLiteral(p, "", plan.Description, plan.Range)
	for _, in := range plan.Inputs {
		checkLiteral(p, "", in.Description, in.Range)
		checkConstants(p, in.Name, in.Default)
	}
	eachExpr(plan, func(owner declaration, e *ir.Expr) { checkConstants(p, owner.name, e) })
}

// checkConstants looks at the texts in e. Name is what e is assigned to, which
// can reveal a credential that has no recognisable format.
func checkConstants(p *pass, name string, e *ir.Expr) {
	switch {
	case e == nil:
	case e.Op == ir.OpConst:
		checkValue(p, name, e.Value, e.Range)
	case e.Op == ir.OpConvert:
		checkConstants(p, name, e.Args[0])
	default:
		for i, arg := range e.Args {
			name = ""
			if e.Op == ir.OpObject && i%2 == 1 && e.Args[i-1].Op == ir.OpConst {
				name, _ = textOf(e.Args[i-1].Value)
			}
			checkConstants(p, name, arg)
		}
	}
}

func checkValue(p *pass, name string, v cty.Value, at diag.Range) {
	switch {
	case !v.IsKnown() || v.IsNull():
	case v.Type() == cty.String:
		checkLiteral(p, name, v.AsString(), at)
	case v.CanIterateElements():
		for key, element := range v.Elements() {
			name, _ = textOf(key)
			checkValue(p, name, element, at)
		}
	}
}

func checkBackendLiterals(p *pass, b *ir.Backend) {
	checkLiteral(p, "", strings.Join(b.Command, " "), b.Range)
	checkLiteral(p, "", b.URL, b.Range)
	checkLiteral(p, "", b.KeyEnv, b.Range)
	for _, name := range slices.Sorted(maps.Keys(b.Env)) {
		checkLiteral(p, name, b.Env[name], b.Range)
	}
}

func checkLiteral(p *pass, name, text string, at diag.Range) {
	// An error cannot be silenced, so a credential that is recognised by its name alone must be
	// longer than an everyday id such as ticket_key = "PROJ-12345678".
	const shortest, shortestByName = 10, 20
	if len(text) < shortest {
		return
	}
	if name != "" {
		text = name + ` = "` + text + `"`
	}
	for _, found := range secrets.Find("", []byte(text)) {
		if found.Rule == "generic-api-key" && found.End-found.Start < shortestByName {
			continue
		}
		place := at
		// In a heredoc, count from the end: the range may start a line before the text.
		if line := at.End.Line - strings.Count(text[found.Start:], "\n"); line > at.Start.Line {
			place.Start = diag.Pos{Line: line, Column: 1}
			place.End = diag.Pos{Line: line + 1, Column: 1}
		}
		p.report(p.at(place, "a credential (%s) is written in the plan", found.Rule).
			WithFix("revoke it; then declare an input with secret = true, or name its variable in pass_env"))
	}
}
