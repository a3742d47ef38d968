package lint

// During a run a service's `port` and `log` are placeholders, which the host fills in
// just before it starts a program or a call. That keeps them out of stages' keys, so a
// new port repeats no work. As with a secret, a plan can only pass them on.

import (
	"fmt"
	"slices"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/lang/diag"
	"dzplan/lint/internal/facts"
	"dzplan/lint/internal/origin"
)

var serviceValue = &rule{
	id:       "service-value",
	severity: diag.Error,
	doc:      "A service's `port` or `log` that is computed with, or read where the service is not running.",
	run: func(p *pass) {
		if len(p.services) == 0 {
			return
		}
		c := &serviceChecker{pass: p}
		c.search = origin.Search{Wanted: isServiceValue, Opaque: func(origin.Value) bool { return false }}
		for _, scope := range p.Scopes {
			c.checkScope(scope)
		}
		for _, n := range p.Nodes {
			for _, use := range n.Uses() {
				c.checkUse(n, use)
			}
		}
	},
}

var (
	// filledInAttrs are those in which the host fills in a placeholder.
	filledInAttrs = []string{
		kind.AttrCommand, kind.AttrReady, kind.AttrStdin, kind.AttrEnv, kind.AttrText,
		kind.AttrPrompt, kind.AttrSystem, kind.AttrAttach, kind.AttrSubject,
	}

	// passingAttrs only hand a value to other stages.
	passingAttrs = []string{kind.AttrInputs, kind.AttrResult, facts.UseInitial, facts.UseNext}
)

type serviceChecker struct {
	*pass
	search origin.Search
}

func isServiceValue(v origin.Value) bool {
	field := v.Expr.Field
	return isResult(v) && v.Referent().Stage.Traits.Background && (field == kind.FieldPort || field == kind.FieldLog)
}

func (c *serviceChecker) checkScope(scope *facts.Scope) {
	if scope.Block != nil {
		for _, local := range scope.Block.Locals {
			c.checkOperations(origin.Of(local.Value, scope))
		}
	}
	if scope.IsTop() {
		for _, output := range scope.Plan.Outputs {
			c.checkLeaving(origin.Of(output.Value, scope), scope, fmt.Sprintf("output %q", output.Name))
		}
	}
}

func (c *serviceChecker) checkUse(n *facts.Node, use facts.Use) {
	v := origin.Of(use.Expr, use.Scope)
	place := fmt.Sprintf("the %s of %s", use.Attr, n)
	if slices.Contains(passingAttrs, use.Attr) && use.Scope != n.Scope {
		c.checkLeaving(v, use.Scope, place)
		return
	}
	trace, found := c.search.From(v)
	switch {
	case !found:
	case n.Traits.CleansUp:
		c.refuse(trace, "reaches "+place+", which runs when the services have stopped", "do this work in an exec")
	case !slices.Contains(filledInAttrs, use.Attr) && !slices.Contains(passingAttrs, use.Attr):
		c.refuse(trace, "reaches "+place, "it may go only to a command, a prompt or a saved file; have an exec print it to use it elsewhere")
	}
	c.checkOperations(v)
}

// checkLeaving checks a value that outlives a block.
func (c *serviceChecker) checkLeaving(v origin.Value, block *facts.Scope, place string) {
	if trace, found := c.search.From(v); found && block.Encloses(trace.Origin.Referent().Stage.Scope) {
		c.refuse(trace, "reaches "+place+", but the service stops with its block",
			"declare the service beside its users; to keep the value, have an exec print it")
	}
	c.checkOperations(v)
}

func (c *serviceChecker) checkOperations(v origin.Value) {
	if v.Expr == nil {
		return
	}
	for i := range v.Expr.Args {
		arg := v.Arg(i)
		c.checkOperations(arg)
		if keepsPlaceholder(v.Expr, i) {
			continue
		}
		if trace, found := c.search.From(arg); found {
			c.refuse(trace, useOf(v.Expr)+", but it has no value until its user starts",
				"pass it whole to a command, and work on it there")
		}
	}
}

func keepsPlaceholder(e *ir.Expr, i int) bool {
	return carriesSecret(e, i) || e.Op == ir.OpConvert || isCall(e, "tostring") || isCall(e, "shell")
}

func (c *serviceChecker) refuse(t origin.Trace, problem, fix string) {
	c.reportTrace(t, fmt.Sprintf("the %s of %s %s", t.Origin.Expr.Field, t.Origin.Referent().Stage, problem), fix)
}
