package plantest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/internal/ruleid"
	"dzplan/internal/values"
	"dzplan/lang/diag"
	"dzplan/lang/syntax"
	"dzplan/lang/types"
	"dzplan/runtime/internal/hcldata"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/run"
)

// refused is the status of a run that would not start.
const refused run.Status = "refused"

// An expectation is an `expect` block, or a `stage` block.
type expectation struct {
	pattern ir.Pattern
	at      hcl.Range
	wants   map[string]entry
	skipped []ir.Pattern // what wants["skipped"] names
}

// A property is a value that a stage has for each instance, call or
// command. Under its name a `stage` block says what every one is like, and
// under its plural it lists them all.
type property string

const (
	propState    property = "state"
	propReason   property = "reason"
	propRoute    property = "route"
	propPrompt   property = "prompt"
	propAttach   property = "attachment"
	propCommand  property = "command"
	propStdin    property = "stdin"
	propEnv      property = "env"
	propQuestion property = "question"
	propShow     property = "show"
	propLesson   property = "lesson"
	propInput    property = "input"
)

func properties() []property {
	return []property{
		propState, propReason, propRoute, propPrompt, propAttach,
		propCommand, propStdin, propEnv, propQuestion, propShow, propLesson, propInput,
	}
}

func propertyOf(name string) property { return property(strings.TrimSuffix(name, "s")) }

func (p *parser) expectations(t *Test, test *hcl.Block, blocks hcl.Blocks) {
	ofStage := []string{"runs", "calls"}
	for _, f := range properties() {
		ofStage = append(ofStage, string(f), string(f)+"s")
	}
	for _, block := range blocks {
		switch {
		case block.Type == "stage":
			e := p.expectation(block, ofStage...)
			e.pattern = ir.Pattern(block.Labels[0])
			e.at = block.LabelRanges[0]
			t.stages = append(t.stages, e)
		case t.expect.wants != nil:
			p.Report(ruleid.Schema, block.DefRange, "merge them", "the test has two expect blocks")
		default:
			t.expect = p.expectation(block, "status", "reason", "stage", "detail", "stopped",
				"outputs", "calls", "tokens", "usd", "skipped", "files", "changed", "debts", "elapsed")
		}
	}
	if len(blocks) == 0 {
		p.Report(ruleid.Schema, test.DefRange, `add expect { status = "completed" }, or a stage block`,
			"test %q asserts nothing", t.Name)
	}
}

func (p *parser) expectation(block *hcl.Block, names ...string) expectation {
	e := expectation{at: block.DefRange, wants: map[string]entry{}}
	reported := len(p.Diags)
	scope := &hcl.EvalContext{Functions: matchers()}
	for name, attr := range p.Content(block.Body, hcldata.Attributes(names...)).Attributes {
		value, errs := hcldata.Value(attr.Expr, scope)
		p.ReportHCL(ruleid.Schema, attr.Range, errs)
		switch {
		case errs.HasErrors():
		case name == "skipped":
			p.Read(attr, types.List(types.String), &e.skipped)
		case name == "status" && isText(value):
			p.Encode(attr, types.Enum(string(run.Completed), string(run.Failed), string(run.Paused), string(refused)))
		case name == "reason" && isText(value):
			p.reason(attr, run.Reason(value.AsString()))
		case name == "elapsed" && isText(value):
			value = cty.StringVal(p.Duration(attr).String())
		}
		e.wants[name] = entry{name, value, attr.Range}
	}
	if len(e.wants) == 0 && len(p.Diags) == reported {
		p.Report(ruleid.Schema, block.DefRange, "say what must hold, or remove it", "the block asserts nothing")
	}
	return e
}

func (e expectation) expectsRefusal() bool {
	status, ok := e.wants["status"]
	return ok && values.Same(status.value, cty.StringVal(string(refused)))
}

// verify compares a run with what the test expects. If the run did not even end
// as it should, it reports only that.
func (t *Test) verify(r *runRecord) diag.List {
	got := r.summary(t.expect.wants["files"].value)
	status, stated := t.expect.wants["status"]
	if _, explained := t.expect.wants["reason"]; !stated && !explained {
		status, stated = entry{value: cty.StringVal(string(run.Completed))}, true
	}
	if stated && compare("", status.value, got["status"]) != nil {
		d := failure(cmp.Or(syntax.Range(status.at), t.Range),
			"status: want %s, got %s", show(status.value), show(got["status"]))
		if stopCause := r.stopCause(); stopCause != nil {
			d.Fix = stopCause.Error()
		}
		return diag.List{d}
	}

	var failures diag.List
	for _, name := range slices.Sorted(maps.Keys(t.expect.wants)) {
		if want := t.expect.wants[name]; name == "skipped" {
			failures = append(failures, t.verifySkipped(r, want)...)
		} else {
			failures = append(failures, want.against(name, got[name])...)
		}
	}
	for _, e := range t.stages {
		failures = append(failures, e.verifyStage(r)...)
	}
	return failures
}

func failure(at diag.Range, format string, args ...any) diag.Diagnostic {
	return diag.Errorf("test", at, format, args...)
}

func (want entry) against(path string, got cty.Value) (failures diag.List) {
	for _, m := range compare(path, want.value, got) {
		d := failure(syntax.Range(want.at), "%s: want %s, got %s", m.path, m.want, m.got)
		failures = append(failures, d.WithFix("%s", m.detail))
	}
	return failures
}

// stopCause says why the run did not complete, or is nil.
func (r *runRecord) stopCause() *run.Failure {
	if holds := r.result.Holds; len(holds) > 0 {
		return &run.Failure{Reason: holds[0].Reason, Stage: holds[0].Stage, Detail: holds[0].Detail}
	}
	return r.result.Failure
}

// summary returns what an `expect` block is compared with. A file that is
// asked about and does not exist is null.
func (r *runRecord) summary(askedFiles cty.Value) map[string]cty.Value {
	files := map[string]*string{}
	for path, text := range r.files {
		files[path] = &text
	}
	if askedFiles != cty.NilVal && values.IsMapping(askedFiles) {
		for _, path := range values.Keys(askedFiles) {
			if files[path] == nil {
				files[path] = nil
			}
		}
	}
	result := r.result
	stopCause := cmp.Or(r.stopCause(), &run.Failure{})
	usd, _ := result.Spent.Cash()
	outputs := map[string]json.RawMessage{}
	maps.Copy(outputs, result.Outputs)
	return map[string]cty.Value{
		"status":  valueOf(result.Status),
		"stopped": valueOf(result.Stopped),
		"outputs": valueOf(outputs),
		"reason":  valueOf(stopCause.Reason),
		"stage":   valueOf(stopCause.Stage),
		"detail":  valueOf(stopCause.Detail),
		"calls":   valueOf(result.Spent.Calls),
		"tokens":  valueOf(result.Spent.Tokens),
		"usd":     valueOf(json.Number(fmt.Sprintf("%.9f", usd))),
		"files":   valueOf(files),
		"changed": listOf(r.changed),
		"debts":   listOf(result.Debts),
		"elapsed": valueOf(r.elapsed.String()),
	}
}

// verifySkipped checks that the patterns name exactly the skipped stages.
func (t *Test) verifySkipped(r *runRecord, want entry) diag.List {
	var skipped []ir.Address
	named := true
	used := map[ir.Pattern]bool{}
	for _, in := range r.instances {
		if stateOf(in) != string(history.Skipped) {
			continue
		}
		skipped = append(skipped, in.Address)
		naming := slices.DeleteFunc(slices.Clone(t.expect.skipped), func(p ir.Pattern) bool {
			return !p.Match(in.Address, in.Name)
		})
		for _, p := range naming {
			used[p] = true
		}
		named = named && len(naming) > 0
	}
	if named && !slices.ContainsFunc(t.expect.skipped, func(p ir.Pattern) bool { return !used[p] }) {
		return nil
	}
	return diag.List{failure(syntax.Range(want.at), "skipped: want %s, got %s", show(want.value), show(listOf(skipped)))}
}

func (e expectation) verifyStage(r *runRecord) (failures diag.List) {
	if d := r.unmatched(e.pattern, syntax.Range(e.at)); d != nil {
		return d
	}
	counts := map[string]int{}
	for _, in := range r.instances {
		if !e.pattern.Match(in.Address, in.Name) {
			continue
		}
		if stateOf(in) != string(history.Skipped) {
			counts["runs"]++
		}
		counts["calls"] += r.callsIn(in)
	}
	for _, name := range slices.Sorted(maps.Keys(e.wants)) {
		want := e.wants[name]
		path := fmt.Sprintf("%s of %s", name, e.pattern)
		f := propertyOf(name)
		observed := slices.DeleteFunc(slices.Clone(r.observed), func(s observation) bool {
			return s.property != f || !e.pattern.Match(s.stage, s.name)
		})
		switch {
		case name == "runs" || name == "calls":
			failures = append(failures, want.against(path, valueOf(counts[name]))...)
		case name != string(f):
			var values []cty.Value
			for _, s := range observed {
				values = append(values, s.value)
			}
			failures = append(failures, want.against(path, cty.TupleVal(values))...)
		case len(observed) == 0:
			failures = append(failures, failure(syntax.Range(want.at), "%s: want %s, got none", path, show(want.value)))
		default:
			for _, s := range observed {
				if wrong := want.against(fmt.Sprintf("%s of %s", name, s.stage), s.value); wrong != nil {
					failures = append(failures, wrong...)
					break // the rest are likely to be wrong alike
				}
			}
		}
	}
	return failures
}

// callsIn counts the calls of an instance, or of all inside it.
func (r *runRecord) callsIn(in *history.Instance) (n int) {
	if kind.Of(in.Kind).Body == kind.NoBody {
		return callsOf(in)
	}
	for _, inner := range r.instances {
		if in.Address.Contains(inner.Address) {
			n += callsOf(inner)
		}
	}
	return n
}

func callsOf(in *history.Instance) (n int) {
	for _, call := range in.Calls {
		if call.Called != nil {
			n += call.Called.Spend.Calls
		}
	}
	return n
}

// unmatched reports a pattern whose round or item the run never had. That
// cannot be checked before the run.
func (r *runRecord) unmatched(p ir.Pattern, at diag.Range) diag.List {
	matches := func(in *history.Instance) bool { return p.Match(in.Address, in.Name) }
	if !strings.Contains(string(p), "[") || slices.ContainsFunc(r.instances, matches) {
		return nil
	}
	d := failure(at, "the run had no stage %s", p)
	return diag.List{d.WithFix("name a round or item that it came to, or leave the index out")}
}

// unusedScripts applies unmatched to the test's own scripts. Those that it
// shares, which stand outside its block, need not suit it.
func (t *Test) unusedScripts(r *runRecord) (failures diag.List) {
	check := func(p ir.Pattern, at diag.Range) {
		if t.Range.Start.Line <= at.Start.Line && at.Start.Line <= t.lastLine {
			failures = append(failures, r.unmatched(p, at)...)
		}
	}
	for _, m := range t.mocks {
		check(m.Pattern, m.Range)
	}
	for _, s := range slices.Concat(t.commands, t.stubs) {
		check(s.pattern, syntax.Range(s.at))
	}
	for _, e := range slices.Concat(t.answers, t.models) {
		check(ir.Pattern(e.key), syntax.Range(e.at))
	}
	return failures
}

// valueOf returns plain data as the language sees its JSON.
func valueOf[T any](data T) cty.Value {
	encoded, _ := json.Marshal(data) // it has come through the journal, or could have
	v, err := values.Decode(types.Any, encoded)
	if err != nil {
		return cty.NullVal(cty.DynamicPseudoType)
	}
	return v
}

func listOf[T any](elems []T) cty.Value { return valueOf(append([]T{}, elems...)) }
