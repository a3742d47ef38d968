package engine_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/compiler/ir"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/sim"
	"dzplan/runtime/run"
)

// withNeeds returns a fanout over a map from keys to their needs.
func withNeeds(over, rest string) string {
	return fmt.Sprintf("fanout \"f\" {\nover = %s\nneeds = each.value\nresult = each.key\n%s\n}\n", over, rest)
}

const (
	work        = `exec "work" { command = ["work"] }`
	settled     = "join = \"settled\"\n"
	showFailing = `output "failures" { value = [for f in fanout.f.failures : "${f.key} ${f.reason}"] }`

	// draftAndLand is an item that lands one agent's work.
	draftAndLand = `
		workspace "draft" {
			agent "code" {
				model  = "opus"
				prompt = "Go."
				writes = ["**"]
			}
			check "test" {
				after   = [agent.code]
				command = ["test"]
			}
			gate "green" { require = check.test.ok }
		}
		apply "land" {
			patch = workspace.draft.patch
			mode  = "commit"
		}
	`
)

var retryFailed = run.Changes{RetryFailed: true}

func TestAnItemWaitsOnlyForWhatItNeeds(t *testing.T) {
	tr := try(t, withNeeds(`{ a = ["c"], b = [], c = [], d = ["a", "b", "b"] }`, work)+`output "r" { value = fanout.f.results }`, script{
		"f[b].work": {taking(time.Hour, exits(0))},
		"f[c].work": {taking(time.Minute, exits(0))},
	})
	assert.JSONEq(t, `{"r": ["a", "b", "c", "d"]}`, outputs(t, tr.run()))
	assert.Equal(t, []string{"f[b].work", "f[c].work", "f[a].work", "f[d].work"}, tr.ran())
	assert.Equal(t, time.Minute, tr.at(2))
	assert.Equal(t, time.Hour, tr.at(3))

	tr.resume(run.Changes{Redo: []ir.Pattern{"f[a].work"}})
	assert.Equal(t, []string{"f[a].work"}, tr.ran(), "and d asks before it repeats its command")
}

func TestTheItemsOfAListAreNeededByIndex(t *testing.T) {
	tr := try(t, withNeeds(`[[1], [2], []]`, work), nil)
	assert.Equal(t, "completed", ending(tr.run()))
	assert.Equal(t, []string{"f[2].work", "f[1].work", "f[0].work"}, tr.ran())
}

func TestBadDependenciesStartNoItem(t *testing.T) {
	for over, detail := range map[string]string{
		`{ a = [], b = ["c"], c = ["d"], d = ["c"] }`: `these items need each other in a cycle: "c" -> "d" -> "c"`,
		`{ a = [], b = ["b"] }`:                       `these items need each other in a cycle: "b" -> "b"`,
		`{ api = [], web = ["apl"] }`:                 `item "web" needs "apl", and no item has that key; did you mean "api"?`,
	} {
		tr := try(t, withNeeds(over, work), nil)
		r := tr.run()
		require.Equal(t, "failed bad-dependencies at f", ending(r))
		assert.Equal(t, detail, r.Failure.Detail)
		assert.Empty(t, tr.ran())
	}
}

func TestNeedsTakeLinearWork(t *testing.T) {
	allocations := func(items int) float64 {
		over := fmt.Sprintf(`[for i in range(%d) : i == 0 ? [] : [i - 1, floor(i / 2)]]`, items)
		tr := try(t, withNeeds(over, work), nil)
		return testing.AllocsPerRun(1, func() {
			tr.Journal = nil
			require.Equal(t, "completed", ending(tr.run()))
			require.Len(t, tr.orders, items)
		})
	}
	ratio := allocations(1000) / allocations(100)
	t.Logf("1,000 items allocate %.1f times as often as 100", ratio)
	assert.Less(t, ratio, 12.0)
}

func TestAQuorumCountsTheItemsThatALossWouldHoldBack(t *testing.T) {
	const ask = "join = \"quorum:2\"\nagent \"ask\" {\nmodel = each.key == \"a\" ? \"codex\" : \"opus\"\nprompt = \"Go.\"\n}"
	s := script{"f[a].ask": {faults(backend.UsageLimit)}}
	assert.Equal(t, "completed", ending(try(t, withNeeds(`{ a = [], b = [], c = [] }`, ask), s).run()))
	assert.Equal(t, "paused route-unavailable at f[a].ask", ending(try(t, withNeeds(`{ a = [], b = ["a"], c = [] }`, ask), s).run()))
}

func TestAResumeGoesOnWithTheItemsThatWereUnderWay(t *testing.T) {
	// The run begins z while slow is at work. A replay ends slow at once, and finds a and b ready too.
	const body = `
		parallel = 2
		exec "work" { command = ["work"] }
		pause "ask" { when = length(each.key) == 1 }
		exec "then" {
			after   = [pause.ask]
			command = ["then"]
		}
	`
	tr := try(t, withNeeds(`{ a = ["slow"], b = ["slow"], slow = [], soon = [], z = [] }`, body), script{
		"f[slow].work": {taking(time.Hour, exits(0))},
	})
	require.Len(t, tr.run().Holds, 2)
	tr.resume(run.Changes{Answers: answer("f[z].ask", "yes")})
	assert.Equal(t, []string{"f[z].then", "f[b].work"}, tr.ran())
}

func TestRetryFailedRunsTheFailedItemsAndThoseHeldBack(t *testing.T) {
	tr := try(t, withNeeds(`{ a = [], b = ["a"], c = ["b"], d = [] }`, settled+draftAndLand)+showFailing, script{
		"f[a].draft.code": {writes("a", "bad"), writes("a", "good")},
		"f[a].draft.test": {exits(1), exits(0)},
		"f[b].draft.code": {writes("b", "b")},
		"f[c].draft.code": {writes("c", "c")},
		"f[d].draft.code": {writes("d", "d")},
	})
	assert.JSONEq(t, `{"failures": ["a gate-failed", "b held-back", "c held-back"]}`, outputs(t, tr.run()))
	assert.JSONEq(t, `{"failures": []}`, outputs(t, tr.resume(retryFailed)))
	assert.Equal(t, []string{
		"f[a].draft.code claude:opus", "f[a].draft.test", "f[b].draft.code claude:opus", "f[b].draft.test",
		"f[c].draft.code claude:opus", "f[c].draft.test",
	}, tr.ran())
	assert.Equal(t, sim.Files{"README": "hello\n", "a": "good", "b": "b", "c": "c", "d": "d"}, tr.Files(""))
}

func TestRetryFailedAfterAKillGoesOnWithTheOtherItems(t *testing.T) {
	tr := try(t, withNeeds(`{ a = [], b = [] }`, "parallel = 1\n"+draftAndLand), script{
		"f[a].draft.code": {writes("a", "a")},
		"f[a].draft.test": {exits(1), exits(0)},
		"f[b].draft.code": {writes("b", "b")},
	})
	tr.killAfter("f[b].draft.code")
	assert.Equal(t, "completed", ending(tr.resume(retryFailed)))
	assert.Equal(t, sim.Files{"README": "hello\n", "a": "a", "b": "b"}, tr.Files(""))
}

func TestRetryFailedKeepsWhatAFailedItemHasLanded(t *testing.T) {
	const push = "exec \"push\" {\nafter = [apply.land]\ncommand = [\"push\"]\n}"
	tr := try(t, withNeeds(`{ a = [] }`, draftAndLand+push), script{"code": {writes("a", "a")}, "push": {exits(1), exits(0)}})
	require.Equal(t, "failed join-unmet at f", ending(tr.run()))
	assert.Equal(t, "completed", ending(tr.resume(retryFailed)))
	assert.Equal(t, []string{"f[a].push"}, tr.ran())
}

func TestRetryFailedKeepsTheInnerItemsThatSucceeded(t *testing.T) {
	const inner = "fanout \"g\" {\nover = [1, 2]\n" + work + "\n}"
	tr := try(t, withNeeds(`{ a = [] }`, inner), script{"f[a].g[1].work": {exits(1), exits(0)}})
	require.Equal(t, "failed join-unmet at f", ending(tr.run()))
	assert.Equal(t, "completed", ending(tr.resume(retryFailed)))
	assert.Equal(t, []string{"f[a].g[1].work"}, tr.ran())
}

func TestRetryFailedFindsAnItemThatAnInvariantStopped(t *testing.T) {
	const body = `
		workspace "draft" {
			check "test" {
				command = ["test"]
			}
			agent "code" {
				wait_for = [check.test]
				model    = "opus"
				prompt   = "Go."
				writes   = ["**"]
			}
		}
		apply "land" { patch = workspace.draft.patch }
	`
	tr := try(t, withNeeds(`{ a = [] }`, body)+`invariant "i" { rule = "every apply after check" }`, script{
		"code": {writes("a", "a")}, "test": {exits(1), exits(0)},
	})
	require.Contains(t, tr.run().Failure.Detail, "[a] invariant")
	assert.Equal(t, "completed", ending(tr.resume(retryFailed)))
}

const mergeQueue = `
	workspace "draft" {
		agent "code" {
			model  = "opus"
			prompt = "Go."
			writes = ["**"]
		}
	}
	workspace "rebase" {
		from             = workspace.draft.patch
		exclusive        = true
		conflict_markers = true

		agent "resolve" {
			when   = length(workspace.rebase.conflicts) > 0
			model  = "codex"
			prompt = "Resolve."
			writes = ["**"]
		}
		review "qe" { after = [agent.resolve] }
		exec "test" {
			wait_for   = [review.qe]
			command    = ["test"]
			idempotent = true
		}
	}
	apply "land" { patch = workspace.rebase.patch }
`

func TestAnExclusiveWorkspaceKeepsItsTurnThroughAKill(t *testing.T) {
	tr := try(t, withNeeds(`{ a = [], b = [] }`, mergeQueue), script{
		"f[a].draft.code": {taking(time.Second, writes("a", "a"))},
		"f[b].draft.code": {writes("b", "b")},
		"test":            {taking(time.Minute, exits(0))},
	})
	tr.killAfter("f[b].rebase.test")
	assert.Equal(t, "completed", ending(tr.resume(run.Changes{})))
	assert.Equal(t, []string{"f[b].rebase.test", "f[a].draft.code claude:opus", "f[a].rebase.test"}, tr.ran())
	assert.Equal(t, time.Minute, tr.at(2), "a is tested once b has landed")
}

func TestAnExclusiveWorkspaceThatWasOvertakenDoesNotLand(t *testing.T) {
	tr := try(t, withNeeds(`{ a = [], b = [] }`, mergeQueue), script{
		"f[a].draft.code":  {writes("a", "a")},
		"f[b].draft.code":  {taking(time.Second, writes("b", "b"))},
		"f[a].rebase.test": {exits(1), exits(0)},
	})
	require.Equal(t, "failed join-unmet at f", ending(tr.run()))
	r := tr.resume(run.Changes{})
	assert.Contains(t, r.Failure.Detail, "f[a].rebase is exclusive, but f[b].land has changed the files")
	assert.Equal(t, []ir.Address{"f[a].rebase"}, r.Remedy.Redo)
	assert.Equal(t, "completed", ending(tr.resume(run.Changes{Redo: []ir.Pattern{"f[a].rebase"}})))
	assert.Equal(t, []string{"f[a].rebase.test"}, tr.ran())
}

func TestAResolvedConflictKeepsTheAuthorsOfThePatch(t *testing.T) {
	tr := try(t, withNeeds(`{ a = [], b = [] }`, mergeQueue), script{
		"f[a].draft.code": {writes("README", "a\n")},
		"f[b].draft.code": {writes("README", "b\n")},
		"resolve":         {writes("README", "a\nb\n")},
	})
	r := tr.run()
	require.Equal(t, "completed", ending(r))
	assert.Equal(t, "gemini", r.Models["qe"], "Claude wrote the patch, and Codex resolved it")
}
