// Package facts computes what the lint rules need to know about a program: which
// stages may run, in what order, under which conditions, and what they may write.
//
// # The graph
//
// [Expand] builds a [Graph]: the plan with its calls inlined and its known fanout
// items unrolled. A [Node] is a stage in one call and one item, and a [Scope] is
// a block in one. A loop's body appears once and stands for every round. So does
// the body of a "folded" fanout, whose items are unknown, alike, or too many to
// unroll. A "tree" is the scope whose files a stage sees: the body of its
// workspace, or the root.
//
// Order does not depend on conditions, so the graph answers it: [Node.Before]
// and [Node.After] are transitive closures, stored as a [Set].
//
// # Formulas
//
// A [Reasoner] describes all possible runs at once. Each thing that only the run
// can tell, such as whether a check passes, is a Boolean variable. Expressions
// are evaluated symbolically to formulas over those variables, and package logic
// decides whether one formula implies another. The central formula is
// [Reasoner.Reach], which is true in the runs where a stage starts.
//
// An expression that cannot be analysed becomes a new variable. The formulas
// then describe more runs than can really happen, so a proof may fail for a safe
// plan. A variable must never rule out a run that can happen.
//
// # A proof, step by step
//
// Take the invariant `every exec[tag=ship] after fresh check`, and this plan:
//
//	check "test" { ... }
//	agent "fix" {
//	  when   = !check.test.ok
//	  writes = ["**"]
//	}
//	check "retest" { after = [agent.fix] }
//	gate "green" { require = check.test.ok || check.retest.ok }
//	exec "ship" { after = [gate.green] }
//
// Let T and R be the variables "test says yes" and "retest says yes".
//
//  1. Find when each stage starts and is ok. Test always starts, so OK(test) is T.
//     Fix starts if !T, and retest follows it, so OK(retest) is !T && R.
//  2. Find when ship starts. It waits for the gate, and a failed gate ends the
//     run, so ship may assume the gate's condition: Reach(ship) is T || (!T && R).
//  3. Collect evidence from the checks in Before(ship), latest first. Retest has
//     passed if !T && R, and no writer can run between it and ship. Reach(ship)
//     does not imply that, so the search goes on.
//  4. Test has passed if T. Fix may write after it, so that counts only in the
//     runs where fix does not start: T && !(!T), which is T.
//  5. The evidence is now (!T && R) || T. Reach(ship) implies it, so the
//     invariant holds.
//
// If fix had `wait_for = [check.test]` in place of its `when`, it would always
// start, step 4 would yield false, and Reach(ship) would be T || R. A run with T
// and !R then ships without fresh evidence. The search returns its closest [Miss],
// "test is stale because of fix", which becomes the diagnostic.
//
// # Files
//
//	graph.go, expand.go     nodes and scopes, and how they are built
//	order.go, set.go        what comes before, after or at the same time
//	resolve.go, source.go   what a reference refers to; a stage's expressions
//	value.go                concrete values, as far as they are known
//	interpret.go, symbol.go expressions as symbols
//	truth.go, numbers.go    symbols and comparisons as formulas
//	reasoner.go             when a stage starts or is ok (steps 1 and 2)
//	gate.go                 when a gate fails in place of being skipped
//	evidence.go             the search for evidence (steps 3 to 5)
//	stale.go, reviewed.go   writes after a verdict; writes that no review saw
//	paths.go, patch.go      what a stage or a patch may change
//	authors.go, routes.go   whose work a review sees; which models a stage calls
//	missing.go              reads of a field that may have no value
//	cost.go, clock.go       bounds on calls, money and time
//	rounds.go               what the rounds of a loop can spend together
package facts
