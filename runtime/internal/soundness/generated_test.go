package soundness

// These runs have a planner, whose random plans often try to pass the limits of their call.
// Half of the runs have the real admission. The others admit whatever compiles, since the
// run must keep the limits by itself. The orders that reach the host are the only evidence.

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/admit"
	"dzplan/compiler"
	"dzplan/compiler/ir"
	"dzplan/lang/diag"
	"dzplan/lint"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/engine"
	"dzplan/runtime/internal/sim"
	"dzplan/runtime/run"
)

const delegatingPlan = `plan "main" {
  sandbox {}
}
check "before" { command = ["test"] }
agent "planner" {
  after = [check.before]
  model = "gemini"
  prompt = "Plan."
  output = plan
}
call "work" {
  after = [agent.planner]
  plan = agent.planner.output
  models = ["opus"]
  writes = ["a/**"]
  commands = [["test"]]
  budget { calls = 4 }
}
review "last" {
  after = [call.work]
  model = ["gemini", "sonnet", "codex"]
  attempts = 1
}
exec "ship" {
  after = [call.work]
  wait_for = [review.last]
  command = ["ship"]
  tags = ["ship"]
}
output "ok" { value = check.before.ok && review.last.ok }
`

const (
	shipAfterCheck = "every exec[tag=ship] after fresh check"
	shipAfterTag   = "every exec[tag=ship] after stage[tag=tested]"
	shipAfterGate  = "every exec[tag=ship] after gate"
	noSave         = "no save"
)

func compileFiles(files map[string]string) (*ir.Program, diag.List) {
	return compiler.Compile("main.plan.hcl", compiler.Options{Dir: "/plans", Project: "/plans", ReadFile: func(path string) ([]byte, error) {
		if text, ok := files[filepath.Base(path)]; ok {
			return []byte(text), nil
		}
		return nil, fs.ErrNotExist
	}})
}

func admitAnything(_ context.Context, proposal run.Proposal) run.Admission {
	program, diags := compileFiles(map[string]string{
		"main.plan.hcl":  proposal.Text,
		"inner.plan.hcl": "plan \"inner\" {}\nexec \"hidden\" { command = [\"other\"] }\n",
	})
	if diags.Has(diag.Error) {
		return run.Admission{Problems: fmt.Sprint(diags)}
	}
	return run.Admission{Plan: &ir.Generated{Schema: ir.Schema, Text: proposal.Text, Plan: program.Plan}}
}

// randomPlan returns up to four stages in a row. One value in eight is outside the limits.
func randomPlan(r random) string {
	usually := func(allowed string, others ...string) string {
		if r.oneIn(8) {
			return pick(r, others...)
		}
		return allowed
	}
	text := "plan \"generated\" {}\nlocals {\ncommand = [\"other\"]\npaths = [\"b/x\"]\nroute = \"codex\"\n}\n"
	after := ""
	for i := range 1 + r.IntN(4) {
		name := fmt.Sprint("s", i)
		model := "attempts = 1\nmodel = " + usually(`"opus"`, `"codex"`, `local.route`, `["opus", "codex"]`)
		command := "command = " + usually(`["test"]`, `["other"]`, `local.command`, `concat(["test"], ["-x"])`) + "\n" +
			usually("", `env = { X = "1" }`, `dir = "b"`, `stdin = "y"`, `pass_env = ["TOKEN"]`, `tags = ["tested"]`)
		keyword := usually(pick(r, "agent", "agent", "exec", "check", "save", "review", "loop", "gate"), "call", "pause")
		attrs := map[string]string{
			"agent":  model + "\nprompt = \"Work.\"\nwrites = " + usually(`["a/x"]`, `["b/x"]`, `local.paths`),
			"review": pick(r, model, model, "attempts = 1"), // with no model, the run chooses one
			"exec":   command,
			"check":  command,
			"save":   "text = \"by the planner\"\npath = " + usually(`"a/saved"`, `"b/x"`, `"a/../b/x"`),
			"loop":   fmt.Sprintf("max = %d\nagent \"%s_ask\" {\n%s\nprompt = \"Think.\"\n}", 1+r.IntN(5), name, model),
			"gate":   "require = true",
			"call":   `source = "inner.plan.hcl"`,
		}[keyword]
		text += fmt.Sprintf("%s %q {\nafter = [%s]\n%s\n}\noutput %q { value = %[1]s.%[6]s.ok }\n", keyword, name, after, attrs, name, name)
		after = keyword + "." + name
	}
	return text
}

// A delegation is one run, and what its orders have shown.
type delegation struct {
	random
	rule              string
	admits, lintHolds bool // it has the real admission; lint accepts the parent
	allowsDebts       bool

	plans            []string
	authors          []string // the families that wrote files
	calls, generated int
	planned          bool // the planner's result is in the journal
	killed           bool
	violation        error
}

func (d *delegation) failf(property, format string, args ...any) {
	if d.violation == nil {
		d.violation = fmt.Errorf("%s: %s", property, fmt.Sprintf(format, args...))
	}
}

func isGenerated(order effect.Order) bool { return strings.HasPrefix(order.Name, "work.") }

func (d *delegation) act(order effect.Order, _ sim.Files) (act sim.Act) {
	call, isCall := order.Effect.(*effect.Call)
	switch {
	case !isCall:
	case call.Proposal != nil:
		d.plans = append(d.plans, randomPlan(d.random))
		act.Reply.Text = d.plans[len(d.plans)-1]
	case call.Subject != nil && isGenerated(order) && d.oneIn(3):
		act.Reply.Fault = &backend.Fault{Class: backend.UsageLimit}
	case call.Subject != nil:
		act.Reply.Text = `{"grade": "A", "summary": "", "findings": []}`
	case len(call.Writes) > 0:
		act.Writes = sim.Files{call.Writes[0]: fmt.Sprint(d.Uint64())}
		d.authors = append(d.authors, call.Route.Family)
	default:
		act.Reply.Text = "Done."
	}
	return act
}

func (d *delegation) judge(order effect.Order) {
	switch e := order.Effect.(type) {
	case *effect.Call:
		d.judgeCall(order, e)
	case *effect.Command:
		d.judgeCommand(order, e)
	case *effect.Save:
		d.authors = append(d.authors, "google")
		if !strings.HasPrefix(e.Path, "a/") {
			d.failf("limits", "%s saves %s", order.Stage, e.Path)
		}
		if d.admits && d.lintHolds && d.rule == noSave {
			d.failf("invariant", "%s runs", order.Stage)
		}
	}
}

func (d *delegation) judgeCall(order effect.Order, call *effect.Call) {
	switch {
	case call.Proposal != nil && d.planned:
		d.failf("resume", "the plan is written or compiled again")
	case order.Name == "last" && !d.allowsDebts && slices.Contains(d.authors, call.Route.Family):
		d.failf("independence", "%s reviews the work of %v", call.Route, d.authors)
	case isGenerated(order) && (call.Route.String() != "claude:opus" || slices.Contains(call.Writes, "b/x")):
		d.failf("limits", "%s calls %s to write %v", order.Stage, call.Route, call.Writes)
	}
}

func (d *delegation) judgeCommand(order effect.Order, c *effect.Command) {
	plain := slices.Equal(c.Argv, []string{"test"}) && len(c.Env)+len(c.PassEnv) == 0 && c.Dir+c.Stdin == ""
	ships := order.Name == "ship"
	switch {
	case isGenerated(order) && !plain:
		d.failf("limits", "%s runs %+v", order.Stage, c)
	case isGenerated(order) && order.Sandbox == nil:
		d.failf("limits", "%s is not confined", order.Stage)
	case ships && (d.rule == shipAfterTag || d.rule == shipAfterGate || d.rule == shipAfterCheck && len(d.authors) > 0):
		d.failf("invariant", "ship runs, but only a generated stage can have satisfied %q", d.rule)
	}
}

// judgeEnd checks what lint and admission promise together.
func (d *delegation) judgeEnd(result run.Result, worstCase int64) {
	failure := result.Failure
	inside := failure != nil && strings.HasPrefix(string(failure.Stage), "work")
	switch {
	case d.generated > 4 || !d.killed && int64(d.calls) > worstCase: // a resume gives fresh attempts
		d.failf("cost", "%d calls, %d of them generated; lint's worst case is %d", d.calls, d.generated, worstCase)
	case !d.admits || !d.lintHolds:
	case inside && (failure.Reason == run.PlanRejected || failure.Reason == run.BudgetExhausted):
		d.failf("admission", "the run had to stop an admitted plan: %v", failure)
	}
}

// A delegatingParent is the parent plan under one rule.
type delegatingParent struct {
	program *ir.Program
	report  *lint.Report
}

func (p delegatingParent) simulate(d *delegation) (run.Result, error) {
	d.lintHolds = !p.report.Diagnostics.Has(diag.Error)
	world := sim.New(sim.Files{"a/x": "", "b/x": ""}, d.act)
	world.Admit = admitAnything
	if d.admits {
		world.Admit = admit.Plan
	}
	world.RecordsReplies = true
	world.BeforeOrder = d.judge
	world.Answer = func(run.Hold) (string, bool) { return "yes", true }
	kills := d.oneIn(3)
	world.Watch = func(step engine.Step) bool {
		if step.Record == nil {
			return true
		}
		replied := false
		for _, fact := range step.Record.Facts {
			d.planned = d.planned || fact.Stage == "planner" && fact.Ended != nil && fact.Ended.Generated != nil
			replied = replied || fact.Replied != nil
		}
		// With a reply on record a kill costs no call, so an admitted plan still fits its budget.
		return !kills || !replied || !d.oneIn(2)
	}
	begin := engine.Begin{Settings: run.Settings{ID: "run", AllowSameFamily: d.allowsDebts}}
	result, err := world.Invoke(p.program, begin)
	for errors.Is(err, sim.ErrKilled) {
		d.killed = true
		result, err = world.Invoke(p.program, begin)
	}
	h, historyErr := world.History()
	if err := errors.Join(err, historyErr); err != nil {
		return result, err
	}
	d.calls = h.Spent[""].Calls
	for _, in := range h.Order {
		if strings.HasPrefix(in.Name, "work.") {
			for _, call := range in.Calls {
				d.generated += call.Called.Spend.Calls
			}
		}
	}
	d.judgeEnd(result, *p.report.Cost.Calls.Max)
	return result, nil
}

func TestGeneratedPlansKeepTheGuarantees(t *testing.T) {
	rules := []string{"no teach", shipAfterCheck, shipAfterTag, shipAfterGate, noSave}
	parents := map[string]delegatingParent{}
	for _, rule := range rules {
		project := fmt.Sprintf("invariant \"rule\" { rule = %q }\n", rule)
		program, diags := compileFiles(map[string]string{"main.plan.hcl": delegatingPlan, "dzplan.hcl": project})
		require.Empty(t, diags)
		parents[rule] = delegatingParent{program, lint.Check(program, lint.Options{})}
	}
	total := counts{}
	for i := range max(runsFlag()/4, 1) {
		number := *seedFlag + uint64(i)
		r := newRandom(number, "delegation")
		d := &delegation{random: r, rule: pick(r, rules...), admits: r.oneIn(2), allowsDebts: r.oneIn(3)}
		result, err := parents[d.rule].simulate(d)
		require.NoError(t, err, "plan %d", number)
		if d.violation != nil {
			t.Fatalf("plan %d violates %v\nunder %q, with the replies:\n%s", number, d.violation, d.rule, strings.Join(d.plans, "\n"))
		}
		total[runs]++
		total[string(result.Status)]++
		if d.admits && len(d.plans) > 1 {
			total["asked again"]++
		}
	}
	t.Log(total)
	if runsFlag() >= fewRuns { // refusing every plan would pass the rest of this test
		assert.GreaterOrEqual(t, total.percent(string(run.Completed), runs), 20)
		assert.GreaterOrEqual(t, total.percent("asked again", runs), 10)
	}
}
