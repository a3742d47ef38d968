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
//  3. Collect the checks in Before(ship). One of them has passed if
//     (!T && R) || T, which Reach(ship) implies.
//  4. Take each writer in turn; here there is only fix. In the runs where it
//     starts and ship does too, !T && R holds.
//  5. Find the checks that follow it and cover what it writes. Retest does, and
//     has passed in all those runs, so the invariant is proved.
//
// If fix had `wait_for = [check.test]` in place of its `when`, it would always
// start, and Reach(ship) would be T || R. A run with T and !R then ships with no
// verdict on what fix wrote. The search returns its closest [Miss], "test is stale
// because of fix", which becomes the diagnostic.
//
// If retest's `covers` came from an agent's reply, step 5 could be neither proved
// nor refuted. The [Outcome] is then that the run decides.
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
//	variable_order.go       the order of variables that keeps formulas small
//	gate.go                 when a gate fails in place of being skipped
//	selector.go             what an invariant's selector sees of a stage
//	evidence.go, outcome.go the search for a passed stage (step 3), and its answers
//	fresh.go                the verdicts on each write (steps 4 and 5)
//	landing.go, branch.go   the verdicts on patches; the branches that a stage reads
//	stale.go, report.go     writes after a verdict; those that only save its report
//	uncovered.go            writes that no verdict covers
//	paths.go, patch.go      what a stage or a patch may change
//	authors.go, routes.go   whose work a review sees; which models a stage calls
//	generated.go            a call whose plan an agent has yet to write
//	missing.go              reads of a field that may have no value
//	failures.go             operations that may fail on their values, with typeof.go:
//	nulls.go, null_uses.go    where a value is null, and where that fails
//	arguments.go              bad patterns, formats and keys
//	cost.go, clock.go       bounds on calls, money and time
//	rounds.go               what the rounds of a loop can spend together
package facts
