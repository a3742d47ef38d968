package lint

// During a run a secret input or a sensitive output is an opaque reference, which is
// swapped for the secret only within a command's env values and stdin. So there are two ways to
// go wrong: to send the reference anywhere else, and to compute with it, which
// would act on the reference and not on the secret.

import (
	"fmt"
	"slices"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/lang/diag"
	"dzplan/lang/types"
	"dzplan/lint/internal/facts"
	"dzplan/lint/internal/origin"
)

var secretLeak = &rule{
	id:       "secret-leak",
	severity: diag.Error,
	doc:      "A secret that goes anywhere but a command's `env` or `stdin`, or a credential written in the plan.",
	run: func(p *pass) {
		plans := plansOf(p.Graph)
		if slices.ContainsFunc(plans, hasSecretInput) || slices.ContainsFunc(p.Nodes, isSensitive) {
			checkSecretInputs(p)
		}
		for _, plan := range plans {
			checkLiterals(p, plan)
		}
		for _, b := range p.Program.Backends {
			checkBackendLiterals(p, b)
		}
		for _, n := range p.Program.Notifiers {
			checkBackendLiterals(p, &ir.Backend{Command: n.Command, Env: n.Env, Range: n.Range})
		}
		for _, s := range p.Program.MCP {
			checkBackendLiterals(p, &ir.Backend{Command: s.Command, URL: s.URL, Env: s.Env, Range: s.Range})
		}
	},
}

func hasSecretInput(plan *ir.Plan) bool {
	return slices.ContainsFunc(plan.Inputs, func(in *ir.Input) bool { return in.Secret })
}

type secretChecker struct {
	*pass
	secret    origin.Search
	sensitive origin.Search // a secret that a command printed
	encoded   origin.Search // a secret that has been quoted as JSON
}

func checkSecretInputs(p *pass) {
	c := &secretChecker{pass: p}
	c.secret = origin.Search{Wanted: isSecret, Opaque: stopsSecret}
	c.sensitive = origin.Search{Wanted: isSensitiveOutput, Opaque: stopsSecret}
	c.encoded = origin.Search{Wanted: c.encodesSecret, Opaque: stopsSecret}

	for _, scope := range p.Scopes {
		if scope.Block != nil {
			for _, local := range scope.Block.Locals {
				c.checkOperations(origin.Of(local.Value, scope))
			}
		}
		if scope.IsTop() {
			if b := scope.Plan.Budget; b != nil {
				for _, limit := range []*ir.Expr{b.Calls, b.USD, b.Tokens, b.Time} {
					c.checkSink(origin.Of(limit, scope), "the budget")
				}
			}
			for _, output := range scope.Plan.Outputs {
				c.checkSink(origin.Of(output.Value, scope), fmt.Sprintf("output %q", output.Name))
			}
		}
	}
	for _, n := range p.Nodes {
		for _, use := range n.Uses() {
			v := origin.Of(use.Expr, use.Scope)
			toCommand := n.Traits.RunsCommand && (use.Attr == kind.AttrEnv || use.Attr == kind.AttrStdin)
			toFile := n.Traits.SavesText && use.Attr == kind.AttrText
			if toCommand || toFile || use.Attr == kind.AttrInputs {
				c.checkOperations(v)
				c.checkSensitiveUse(v, n, use.Attr)
			} else {
				c.checkSink(v, fmt.Sprintf("the %s of %s", use.Attr, n))
			}
		}
	}
}

func isSecretInput(v origin.Value) bool {
	in := v.Referent().Input
	return in != nil && in.Secret
}

func isSensitive(n *facts.Node) bool { return n.Flag(kind.AttrSensitive) }

// readsSensitive reports whether v is one of some fields of a sensitive stage.
func readsSensitive(v origin.Value, fields ...string) bool {
	if v.Expr.Op != ir.OpStage || !slices.Contains(fields, v.Expr.Field) {
		return false
	}
	stage := v.Referent().Stage
	return stage != nil && isSensitive(stage)
}

func isSensitiveOutput(v origin.Value) bool { return readsSensitive(v, kind.FieldStdout) }

func isSecret(v origin.Value) bool { return isSecretInput(v) || isSensitiveOutput(v) }

// nameOfSecret returns how a message names a secret, and how a plan reads it.
func nameOfSecret(v origin.Value) (name, reference string) {
	if isSecretInput(v) {
		return fmt.Sprintf("secret input %q", v.Expr.Name), "input." + v.Expr.Name
	}
	stage := v.Referent().Stage
	return fmt.Sprintf("the sensitive output of %s", stage), fmt.Sprintf("%s.stdout", stage)
}

// stopsSecret reports whether the search can stop at v: a secret that reaches v is already
// reported at an earlier use.
func stopsSecret(v origin.Value) bool {
	if isSecret(v) {
		return false
	}
	e := v.Expr
	return e.IsRef() && e.Op != ir.OpLocal && e.Op != ir.OpInput || e.Op == ir.OpCall && !carriesSecret(e, 0)
}

// carriesSecret reports whether an operation leaves a reference in operand i intact.
func carriesSecret(e *ir.Expr, i int) bool {
	switch e.Op {
	case ir.OpTemplate, ir.OpTuple, ir.OpAttr, ir.OpTry, ir.OpSpread, ir.OpAsList:
		return true
	case ir.OpConvert:
		return !slices.Contains([]types.Kind{types.KindNumber, types.KindBool, types.KindEnum}, e.Type.Kind)
	case ir.OpEq, ir.OpNe:
		other := e.Args[1-i]
		return other.Op == ir.OpConst && other.Value.IsNull() // the reference is null only if the secret is
	case ir.OpObject:
		return i%2 == 1
	case ir.OpIndex:
		return i == 0
	case ir.OpCond:
		return i > 0
	case ir.OpFor, ir.OpForMap, ir.OpForGroup:
		return i == 0 || i == 2
	case ir.OpCall:
		return slices.Contains([]string{"format", "join", "jsonencode", "concat", "merge"}, e.Name)
	}
	return false
}

func (c *secretChecker) encodesSecret(v origin.Value) bool { return len(c.quotedSecrets(v)) > 0 }

// quotedSecrets returns the arguments that hold a secret and that v's call quotes as JSON.
func (c *secretChecker) quotedSecrets(v origin.Value) []origin.Value {
	var quoted []origin.Value
	if !isCall(v.Expr, "jsonencode") && !isCall(v.Expr, "format") {
		return nil
	}
	for i := range v.Expr.Args {
		if _, found := c.secret.From(v.Arg(i)); found && (v.Expr.Name == "jsonencode" || c.formatQuotes(v, i)) {
			quoted = append(quoted, v.Arg(i))
		}
	}
	return quoted
}

func isCall(e *ir.Expr, name string) bool { return e.Op == ir.OpCall && e.Name == name }

func (c *secretChecker) checkSink(v origin.Value, sink string) {
	if trace, found := c.secret.From(v); found {
		_, reference := nameOfSecret(trace.Origin)
		c.reportSecret(trace, "reaches "+sink,
			`a secret may go only to a command's env or stdin, as in env = { TOKEN = `+reference+` }`)
	}
	c.checkOperations(v)
}

// checkSensitiveUse reports a sensitive output in a stage that cannot have its command run again.
func (c *secretChecker) checkSensitiveUse(v origin.Value, n *facts.Node, attr string) {
	if attr == kind.AttrInputs || n.Definition().Attr(kind.AttrStdin) != nil {
		return
	}
	if trace, found := c.sensitive.From(v); found {
		c.reportSecret(trace, fmt.Sprintf("reaches the %s of %s", attr, n), "pass it in the env or stdin of an exec or a check")
	}
}

func (c *secretChecker) checkOperations(v origin.Value) {
	if v.Expr == nil {
		return
	}
	if readsSensitive(v, kind.FieldStderr, kind.FieldLog, kind.FieldStdoutFile) {
		c.report(c.at(v.Expr.Range, "%s is sensitive, so its %s is not kept", v.Referent().Stage, v.Expr.Field).
			WithFix("read its .stdout, in a command's env or stdin"))
	}
	for i := range v.Expr.Args {
		arg := v.Arg(i)
		c.checkOperations(arg)
		if carriesSecret(v.Expr, i) {
			continue
		}
		if trace, found := c.secret.From(arg); found {
			c.reportSecret(trace, useOf(v.Expr)+", but a plan cannot look inside a secret",
				"pass it whole in a command's env or stdin, and work on it there")
		}
	}
	if isCall(v.Expr, "format") {
		c.checkFormat(v)
	}
	for _, arg := range c.quotedSecrets(v) {
		if _, twice := c.encoded.From(arg); twice {
			trace, _ := c.secret.From(arg)
			c.reportSecret(trace, "goes through jsonencode twice, and would not be filled in",
				"encode it once; in format, %q and %v of a collection also encode")
		}
	}
}

func useOf(e *ir.Expr) string {
	switch e.Op {
	case ir.OpCall:
		return "is given to " + e.Name + "()"
	case ir.OpConvert:
		return "is converted to " + e.Type.String()
	case ir.OpCan:
		return "is given to can()"
	case ir.OpObject, ir.OpIndex, ir.OpForMap, ir.OpForGroup:
		return "is used as a key"
	case ir.OpCond, ir.OpFor:
		return "is used as a condition"
	}
	return "is an operand of " + string(e.Op)
}

func (c *secretChecker) reportSecret(t origin.Trace, what, fix string) {
	name, _ := nameOfSecret(t.Origin)
	c.reportTrace(t, name+" "+what, fix)
}

// reportTrace reports a value where it is used, with a note of where it comes from.
func (p *pass) reportTrace(t origin.Trace, message, fix string) {
	d := p.at(t.Entry.Range, "%s", message).WithFix("%s", fix)
	if t.Entry != t.Origin.Expr {
		d = d.WithRelated(t.Origin.Expr.Range, "it comes from here")
	}
	p.report(d)
}
