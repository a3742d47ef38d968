package compiler

// This file checks the references to and from the stages that do not run in their
// turn: a service runs beside its users, and a `finally` when its block ends.

import (
	"dzplan/internal/kind"
	"dzplan/internal/ruleid"
	"dzplan/lang/diag"
)

func (n *node) cleansUp() bool { return n.stage != nil && n.traits().CleansUp }

func (c *checker) checkLifetimes(n *node) {
	refuse := func(at diag.Range, fix, format string, args ...any) {
		c.report(diag.Errorf(ruleid.TypeMismatch, at, format, args...).WithFix("%s", fix))
	}
	for _, ref := range n.stage.refs(kind.AttrUses) {
		switch other := c.stages[ref.Name]; {
		case !other.traits().Background:
			refuse(ref.Range, "put it in `after`", "uses lists services, and %s is not one", other)
		case n.cleansUp():
			refuse(ref.Range, "do this work in an exec", "%s cannot use %s: it runs when the services have stopped", n, other)
		}
	}
	for _, ref := range n.stage.refs(kind.AttrUndoes) {
		if other := c.stages[ref.Name]; !other.traits().Acts() || other.scope != n.scope {
			refuse(ref.Range, "put it in `after`, or move the `finally` beside the exec",
				"undoes lists exec stages of its own block, and %s is not one", other)
		}
	}
	for _, ref := range n.stage.refs(kind.AttrOf) {
		if other := c.stages[ref.Name]; other.traits().Background {
			refuse(ref.Range, "put its `log` in `subject`", "%s has no result to review", other)
		}
	}
	if a := n.stage.attr(kind.AttrAllowFailure); a != nil && a.tree != nil && n.traits().Background {
		refuse(a.tree.Range, "set it on the stages that use the service", "the failure of %s is that of its users", n)
	}
	for _, name := range n.needs {
		if other := c.stages[name]; other.cleansUp() && !n.cleansUp() {
			c.report(diag.Errorf(ruleid.Cycle, n.at, "%s waits for %s, which runs only after all other stages of the block", n, other).
				WithFix("remove the reference, or make %s a `finally` too", n))
		}
	}
}
