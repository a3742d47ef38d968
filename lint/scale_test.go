package lint_test

import (
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/lint"
)

// repeat writes a block n times, with # for its number and @ for the one before.
func repeat(n int, block string) string {
	var b strings.Builder
	for i := 1; i <= n; i++ {
		b.WriteString(strings.NewReplacer("#", fmt.Sprint(i), "@", fmt.Sprint(i-1), "; ", "\n").Replace(block) + "\n")
	}
	return b.String()
}

// largePlans are sound plans of about n stages, or 10n items.
func largePlans(n int) map[string]string {
	once := func(text string) string { return repeat(1, text) }
	return map[string]string{
		"chain": once(`agent "a0" { prompt = "Go." }`) +
			repeat(n, `agent "a#" {; prompt = agent.a@.text; writes = ["**"]; }`),
		"wide": repeat(n, `agent "a#" {; prompt = "Go."; writes = ["out/part-#-*.md"]; }`),
		"guarded chain": once(`check "c0" {; command = ["test"]; when = run.id != ""; }; output "last" { value = check.c`+fmt.Sprint(n)+`.ok }`) +
			repeat(n, `check "c#" {; command = ["test", check.c@.log, check.c0.log]; after = [check.c@]; }`),
		"reviewed chain": once(`exec "s0" { command = ["start"] }; invariant "i" { rule = "every exec[tag=ship] after fresh review" }`) +
			repeat(n/3, `agent "a#" {; model = "opus"; prompt = "Go."; writes = ["**"]; after = [exec.s@]; }; `+
				`review "r#" {; of = [agent.a#]; after = [agent.a#]; }; exec "s#" {; command = ["ship"]; tags = ["ship"]; when = review.r#.ok; }`),
		"gated chain": once(`gate "g0" { require = true }`) +
			repeat(n/3, `agent "a#" {; prompt = "Go."; writes = ["**"]; after = [gate.g@]; }; `+
				`check "c#" {; command = ["test"]; after = [agent.a#]; }; gate "g#" { require = check.c#.ok }`),
		"patch chain": once(`workspace "w0" {}`) +
			repeat(n/2, `workspace "w#" {; from = workspace.w@.patch; agent "a#" {; prompt = "Go."; writes = ["src/**"]; }; }`),
		"alike items":    once(fmt.Sprintf(`fanout "f" {; over = range(%d); agent "a" { prompt = "Item ${each.value}." }; }`, 10*n)),
		"distinct items": once(fmt.Sprintf(`fanout "f" {; over = range(%d); agent "a" {; prompt = "Go."; writes = ["out/${each.value}.md"]; }; }`, 10*n)),
		"checked items": once(fmt.Sprintf(`fanout "f" {; over = range(%d); agent "a" {; prompt = "Go."; writes = ["p${each.value}/**"]; }; `+
			`check "c" {; command = ["test"]; covers = ["p${each.value}/**"]; after = [agent.a]; }; gate "g" { require = check.c.ok }; }; `+
			`exec "ship" {; command = ["ship"]; after = [fanout.f]; }; invariant "i" { rule = "every exec after fresh check" }`, n/3)),
		"nested items": once(fmt.Sprintf(`locals { all = range(%d) }; fanout "f" {; over = local.all; fanout "g" {; over = local.all; when = each.value != 1; `+
			`agent "a" {; prompt = "Item ${each.value}."; }; }; }`, n)),
	}
}

func TestLargePlansAreClean(t *testing.T) {
	for name, plan := range largePlans(300) {
		assert.Empty(t, lint.Check(compileBody(t, plan), lint.Options{}).Diagnostics, name)
	}
}

func TestFanoutsTooLargeToWriteOut(t *testing.T) {
	report := lint.Check(compileBody(t, repeat(1, `locals { all = range(1000) }; fanout "f" {; over = local.all; fanout "g" {; over = local.all; `+
		`fanout "h" {; over = local.all; agent "a" { prompt = "Item ${each.value}." }; }; }; }`)), lint.Options{})
	assert.Empty(t, report.Diagnostics)
	assert.Equal(t, new(int64(3e9)), report.Cost.Calls.Max)
}

func BenchmarkCheck(b *testing.B) {
	for _, n := range []int{1_000, 10_000} {
		plans := largePlans(n)
		for _, name := range slices.Sorted(maps.Keys(plans)) {
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
				program := compileBody(b, plans[name])
				for b.Loop() {
					lint.Check(program, lint.Options{})
				}
			})
		}
	}
}

func allocatedBytes(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func optionalFlags(n int, first string) string {
	return repeat(1, `agent "a" { prompt = "Go." }; locals { l0 = `+first+` }`) +
		repeat(n, `input "f#" { default = true }; locals { l# = input.f# ? concat(local.l@, ["-f#"]) : local.l@ }`) +
		fmt.Sprintf("exec \"e\" { command = local.l%d }\n", n)
}

func TestShapesThatCouldTakeExponentialWork(t *testing.T) {
	pairs := repeat(1, `agent "w" {; model = "opus"; prompt = "Go."; writes = ["**"]; }`) +
		repeat(24, `check "c#" {; command = ["test"]; after = [agent.w]; }; review "r#" {; of = [agent.w]; when = !check.c#.ok; }`) +
		`gate "g" { require = (` + repeat(24, `(check.c#.ok || review.r#.ok) &&`) + "true) }\n"
	for name, plan := range map[string]string{"optional flags": optionalFlags(60, `["make"]`), "check or review": pairs} {
		program := compileBody(t, plan)
		allocated := allocatedBytes(func() { assert.Empty(t, lint.Check(program, lint.Options{}).Diagnostics, name) })
		assert.Less(t, allocated, uint64(30<<20), name)
	}
}

func TestInjectionIsFoundBehindManyOptionalFlags(t *testing.T) {
	report := lint.Check(compileBody(t, optionalFlags(60, `["sh", "-c", agent.a.text]`)), lint.Options{})
	require.Len(t, report.Diagnostics, 1)
	assert.Contains(t, report.Diagnostics[0].Message, "agent.a.text is run as code")
}
