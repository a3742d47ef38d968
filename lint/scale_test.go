package lint_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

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
