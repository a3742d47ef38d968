package lint

// format passes a secret's reference on intact only under some verbs.

import (
	"fmt"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/verbs"
	"dzplan/lint/internal/origin"
)

// checkFormat reports a secret that a verb would cut, pad or parse.
func (c *secretChecker) checkFormat(call origin.Value) {
	const fix = "write the format out, use a plain %s for the secret, and cut or pad it in the command"
	for i, arg := range call.Expr.Args {
		if i == 0 && arg.Op != ir.OpSpread {
			continue // the reference has no % in it
		}
		trace, found := c.secret.From(call.Arg(i))
		if !found {
			continue
		}
		used, known := c.verbsFor(call, i)
		if !known {
			c.reportSecret(trace, "is given to format() with a format that is not known before the run", fix)
		} else if j := slices.IndexFunc(used, changesText); j >= 0 {
			what := fmt.Sprintf("is formatted with %s, but a plan cannot look inside a secret", used[j].Text)
			c.reportSecret(trace, what, fix)
		}
	}
}

func changesText(v verbs.Verb) bool {
	return v.Width != "" || v.Precision != "" || v.WantsNumber() || v.WantsBool()
}

// formatQuotes reports whether a call of format may write argument i as JSON.
func (c *secretChecker) formatQuotes(call origin.Value, i int) bool {
	used, _ := c.verbsFor(call, i)
	return slices.ContainsFunc(used, func(v verbs.Verb) bool {
		return v.Letter == 'q' || v.Letter == 'v' && (strings.Contains(v.Flags, "#") || mayBeCollection(call.Arg(i)))
	})
}

func mayBeCollection(v origin.Value) bool {
	return slices.ContainsFunc(v.Alternatives(), func(alt origin.Value) bool {
		switch alt.Expr.Op {
		case ir.OpTuple, ir.OpObject, ir.OpFor, ir.OpForMap, ir.OpForGroup:
			return true
		}
		return isCall(alt.Expr, "concat") || isCall(alt.Expr, "merge")
	})
}

// verbsFor returns the verbs that may format argument i of a call of format.
func (c *secretChecker) verbsFor(call origin.Value, i int) (used []verbs.Verb, known bool) {
	spread := call.Expr.Args[i].Op == ir.OpSpread
	format := call.Arg(0)
	if format.Expr.Op == ir.OpSpread {
		return nil, false
	}
	formats, known := c.formatsOf(format, 0)
	for _, format := range formats {
		for _, v := range verbs.Parse(format) {
			if v.Arg == i || spread && v.Arg > i {
				used = append(used, v)
			}
		}
	}
	return used, known
}

// formatsOf returns the texts that a format may have. An input that has no value yet
// counts as empty, since the run checks the plan again with its inputs.
func (c *secretChecker) formatsOf(v origin.Value, depth int) (formats []string, known bool) {
	const maxDepth, maxFormats = 8, 64
	if text, ok := knownText(v); ok {
		return []string{text}, true
	}
	for _, alt := range v.Alternatives() {
		text, ok := knownText(alt)
		switch {
		case ok:
			formats = append(formats, text)
		case alt.Whole() && alt.Expr.Op == ir.OpTemplate && depth < maxDepth:
			joined := []string{""}
			for i := range alt.Expr.Args {
				parts, ok := c.formatsOf(alt.Arg(i), depth+1)
				if !ok || len(joined)*len(parts) > maxFormats {
					return nil, false
				}
				joined = concatenations(joined, parts)
			}
			formats = append(formats, joined...)
		case isSecretInput(alt) || c.UnknownCause(alt.Source).Input != nil:
			formats = append(formats, "")
		case depth > 0 && (alt.HasSafeType() || alt.Expr.Op == ir.OpRound || alt.Expr.Op == ir.OpRunID):
			formats = append(formats, "1") // after a %, it would be a width
		default:
			return nil, false
		}
	}
	return formats, true
}

func knownText(v origin.Value) (string, bool) {
	value := v.Scope.Value(v.Expr)
	if !v.Whole() || !value.IsKnown() || value.IsNull() || !value.Type().IsPrimitiveType() {
		return "", false
	}
	if value.Type() != cty.String {
		return "1", true
	}
	return value.AsString(), true
}

func concatenations(starts, ends []string) []string {
	var all []string
	for _, start := range starts {
		for _, end := range ends {
			all = append(all, start+end)
		}
	}
	return all
}
