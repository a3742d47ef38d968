package soundness

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var (
	mutantsFlag    = flag.Bool("mutants", false, "switch off each rule in turn, and require that the oracle notices")
	mutantRunsFlag = flag.Int("mutant-runs", 200_000, "how many runs may go by before a mutant is caught")
)

// A mutant switches off one rule. All are compiled into one test binary through
// `go test -overlay`, in which OFF is true only for the mutant that is being tried.
type mutant struct {
	name     string
	file     string // from runtime/internal
	old, new string
}

var mutants = []mutant{
	{"no verdict is needed", "engine/guard.go",
		"case !r.Fresh && (anyPassed ||", "case !r.Fresh && (OFF || anyPassed ||"},
	{"a container's tags do not count", "engine/rules.go",
		"f != r.top && f.owner != nil", "!OFF && f != r.top && f.owner != nil"},
	{"the tree is not compared", "engine/guard.go",
		"if isApply {\n\t\treturn breaches", "if isApply || OFF {\n\t\treturn breaches"},
	{"patches are not compared", "engine/guard.go",
		"gaps = append(gaps, inPatches...)", "if !OFF { gaps = append(gaps, inPatches...) }"},
	{"a branch is not followed", "engine/patch.go",
		"case applied != nil && (", "case !OFF && applied != nil && ("},
	{"a commit is not followed", "engine/patch.go",
		`case applied != nil && applied.Commit != "":`, `case !OFF && applied != nil && applied.Commit != "":`},
	{"an edit after a kill is the stage's own", "provenance/fresh.go",
		`if sp.after == "" {`, `if !OFF && sp.after == "" {`},
	{"an accepted edit excuses a stage's work", "provenance/accepted.go",
		"return byNobody || slices.ContainsFunc(earlier, isGood)", "return OFF || byNobody || slices.ContainsFunc(earlier, isGood)"},
	{"a waiver lasts for ever", "provenance/accepted.go",
		"if j.result.Waiver != nil && (", "if j.result.Waiver != nil && (OFF || "},
	{"a call is not guarded", "engine/model.go",
		"if w, ok := t.guard(); !ok {", "if OFF {\n} else if w, ok := t.guard(); !ok {"},
	{"a service is not guarded", "engine/uses.go",
		"w, ok := t.guardFor(s.task)", "w, ok := (*wait)(nil), true\nif !OFF { w, ok = t.guardFor(s.task) }"},
	{"a gate is not guarded", "engine/kind_gate.go",
		"if passedBefore ||", "if OFF || passedBefore ||"},
	{"no verdict is void", "provenance/verdicts.go",
		"if len(changed) == 0 || v.traits.Reviews() {", "if OFF { changed = nil }\nif len(changed) == 0 || v.traits.Reviews() {"},
	{"a no counts", "provenance/evidence.go",
		"j.valid = v.passed() &&", "j.valid = (OFF || v.passed()) &&"},
	{"diffs need not join up", "provenance/evidence.go",
		"joinsUp := reached[step.from]", "joinsUp := OFF || reached[step.from]"},
	{"a hidden file is reviewed", "provenance/evidence.go",
		"if !slices.Contains(v.result.Review.Hidden, path) {", "if OFF || !slices.Contains(v.result.Review.Hidden, path) {"},
	{"a check covers everything", "provenance/evidence.go",
		"return glob.Match(j.covers, string(path)) && e.contents.has(tree)",
		"return (OFF || glob.Match(j.covers, string(path))) && e.contents.has(tree)"},
	{"a changed artifact stays exempt", "provenance/fresh.go",
		"if rule.Covered(path) && !isNewArtifact", "if rule.Covered(path) && !(OFF && artifacts.hasPath(path)) && !isNewArtifact"},
	{"rejected work joins the next base", "provenance/index.go",
		"x.contents.mention(project.base, f.Opened.Base)",
		"x.contents.mention(project.base, f.Opened.Base)\nif OFF { project.base = f.Opened.Base }"},
	{"a writer runs beside a guarded stage", "engine/workspace_state.go",
		"slices.ContainsFunc(d.guarded, overlaps)", "!OFF && slices.ContainsFunc(d.guarded, overlaps)"},
	{"a default is an approval", "engine/rules.go",
		"|| t.ended.TimedOut ||", "|| !OFF && t.ended.TimedOut ||"},
	{"writers run together", "engine/workspace_state.go",
		"overlaps(d.writes) ||", "!OFF && overlaps(d.writes) ||"},
	{"a service does not hold its writes", "engine/kind_service.go",
		"t.frame.workspace.hold(t, &s.claim)", "if !OFF { t.frame.workspace.hold(t, &s.claim) }"},
	{"a service writes beside its users", "engine/uses.go",
		"case s.claim.disturbs(claim{writes:", "case !OFF && s.claim.disturbs(claim{writes:"},

	{"`of` has no authors", "engine/subject.go",
		"if t.traits().Authors() {", "if !OFF && t.traits().Authors() {"},
	{"`subject` has no authors", "engine/subject.go",
		"s.addAuthors(t.engine.authorsOf(t.frame.sourcesOf(nil, t.stage.Attrs[kind.AttrSubject])))",
		"if !OFF { s.addAuthors(t.engine.authorsOf(t.frame.sourcesOf(nil, t.stage.Attrs[kind.AttrSubject]))) }"},
	{"a patch has no authors", "engine/subject.go",
		"s.addAuthors(s.review.engine.provenance().AuthorsOfPatch(p))",
		"if !OFF { s.addAuthors(s.review.engine.provenance().AuthorsOfPatch(p)) }"},
	{"an attached patch is context", "engine/subject.go",
		"if a.Patch != nil {\n\t\t\ts.notePatch", "if !OFF && a.Patch != nil {\n\t\t\ts.notePatch"},
	{"the diff has no authors", "engine/subject.go",
		"s.addAuthors(index.AuthorsOf(workspace.addr, diff.Files, writtenSince))",
		"if !OFF { s.addAuthors(index.AuthorsOf(workspace.addr, diff.Files, writtenSince)) }"},
	{"other changes have no authors", "engine/subject.go",
		"s.addAuthors(index.AuthorsOf(workspace.addr, paths, workspace.forkSeq()))",
		"if !OFF { s.addAuthors(index.AuthorsOf(workspace.addr, paths, workspace.forkSeq())) }"},
	{"a command's output has no authors", "engine/trace.go",
		"if len(commands) == 0 {", "if OFF || len(commands) == 0 {"},
	{"a command's files have no authors", "provenance/authors.go",
		"w.authors = sp.authors.With(inTree.Indirect())", "w.authors = sp.authors.With(inTree.Indirect())\nif OFF { w.authors = inTree.Indirect() }"},
	{"a formatter drops authors", "provenance/authors.go",
		"case w.rewrite:", "case w.rewrite && !OFF:"},
	{"a landed patch has no authors", "provenance/authors.go",
		"if !slices.Contains(p.Files, path) {", "if OFF || !slices.Contains(p.Files, path) {"},
	{"a stray write has no authors", "provenance/span.go",
		"if len(undeclared) == 0 {\n\t\treturn own", "if OFF || len(undeclared) == 0 {\n\t\treturn own"},
	{"a running stage has written only what it declares", "provenance/authors.go",
		"changed, _ := a.Diff(sp.before.tree, a.Latest(", "if OFF { return nil }\nchanged, _ := a.Diff(sp.before.tree, a.Latest("},
	{"inherited work has no authors", "provenance/authors.go",
		"ever := x.inherited(path).Authors", "ever := x.inherited(path).Authors\nif OFF { ever = policy.Authors{} }"},
	{"lessons have no authors", "engine/trace.go",
		"case policy.Lessons:", "case policy.Lessons:\nif OFF { break }"},
	{"state has no authors", "engine/trace.go",
		"case state.Name != ref.Name:", "case OFF || state.Name != ref.Name:"},
	{"a callee's inputs have no authors", "engine/trace.go",
		"case ir.OpInput:", "case ir.OpInput:\nif OFF { break }"},
	{"items have no authors", "engine/trace.go",
		"case ir.OpEachKey, ir.OpEachValue:", "case ir.OpEachKey, ir.OpEachValue:\nif OFF { break }"},
	{"results have no authors", "engine/trace.go",
		"if len(frames) == 0 {", "if OFF || len(frames) == 0 {"},
	{"the route counts, not the model", "engine/routes.go",
		`case family == "":`, `case OFF || family == "":`},
	{"no debt is reported", "provenance/debts.go",
		"if review == nil ||", "if OFF || review == nil ||"},
	{"any later review settles a debt", "provenance/debts.go",
		"if !x.sameLineage(later, earlier) || later.result", "if OFF { return true }\nif !x.sameLineage(later, earlier) || later.result"},

	{"undeclared writes pass", "engine/model.go",
		"files := e.provenance().UndeclaredWrites(t.addr)", "files := e.provenance().UndeclaredWrites(t.addr)\nif OFF { files = nil }"},
	{"a parallel command switches `writes` off", "provenance/span.go",
		"besideCommand && slices.Contains(sp.measured.Added, path)", "besideCommand && (OFF || slices.Contains(sp.measured.Added, path))"},
	{"a resume forgets undeclared writes", "history/apply.go",
		"in.Unchecked = e.Before // another try", "if !OFF { in.Unchecked = e.Before } // another try"},

	{"a gate after a no is skipped", "engine/task.go",
		`case why != "" && t.requiresRefusal():`, `case !OFF && why != "" && t.requiresRefusal():`},
	{"a stop hides a no", "engine/refusals.go",
		`if f.engine.stopped == "" ||`, `if OFF || f.engine.stopped == "" ||`},
	{"families may depend on each other", "engine/rules.go",
		"if r.Form != ir.FormIndependent {", "if OFF || r.Form != ir.FormIndependent {"},
	{"a backend's program is replaced before its call", "engine/model.go",
		"t.claim.executes = c.executedFiles()", "if !OFF { t.claim.executes = c.executedFiles() }"},
	{"a changed backend runs", "engine/judge.go",
		"case len(changes) == 0:", "case OFF || len(changes) == 0:"},
}

// generatedMutants are tried on the runs of generated_test.go.
var generatedMutants = []mutant{
	{"the run allows any kind or attribute", "engine/generated.go", `case refused != "":`, `case !OFF && refused != "":`},
	{"the run allows any command", "engine/generated.go", "case traits.RunsCommand &&", "case !OFF && traits.RunsCommand &&"},
	{"the run allows any writes", "engine/generated.go", "case len(writes) > 0 &&", "case !OFF && len(writes) > 0 &&"},
	{"the run allows any path", "engine/generated.go", "case traits.SavesText &&", "case !OFF && traits.SavesText &&"},
	{"the run allows any route", "engine/generated.go", "case traits.CallsModel:", "case !OFF && traits.CallsModel:"},
	{"a generated review falls back on any route", "engine/routes.go",
		"if g := t.frame.generated; g != nil {", "if g := t.frame.generated; !OFF && g != nil {"},
	{"a generated stage satisfies a rule", "engine/rules.go",
		"return t.frame.generated == nil && s.", "return (OFF || t.frame.generated == nil) && s."},
	{"a planner is no author", "engine/trace.go", "if f.generated == nil {", "if OFF || f.generated == nil {"},
	{"a generated exec is not confined", "../../compiler/ir/sandbox.go", "RunsCommand && isGenerated", "RunsCommand && !OFF && isGenerated"},
	{"any attribute is admitted", "../../compiler/generated.go", "if !subset.HasAttr(", "if !OFF && !subset.HasAttr("},
	{"any command is admitted", "../../admit/limits.go", "if known && !slices.ContainsFunc(", "if !OFF && known && !slices.ContainsFunc("},
	{"any writes are admitted", "../../admit/limits.go", "case attr == kind.AttrWrites &&", "case !OFF && attr == kind.AttrWrites &&"},
	{"any route is admitted", "../../admit/limits.go", "case i >= 0:", "case !OFF && i >= 0:"},
	{"any worst case is admitted", "../../admit/limits.go", "if *worst >", "if !OFF && *worst >"},
	{"admission ignores invariants", "../../admit/admit.go", "if len(proposal.Limits.Invariants) == 0 {",
		"if OFF || len(proposal.Limits.Invariants) == 0 {"},
	{"a generated plan costs nothing", "../../lint/cost.go", "if n.AwaitsPlan() {",
		"if OFF && n.AwaitsPlan() { return facts.Amount{} }\nif n.AwaitsPlan() {"},
}

const mutantVariable = "DZPLAN_MUTANT"

// mutatedFiles returns the files that the mutants change or add, by absolute path.
func mutatedFiles(t *testing.T) map[string]string {
	files := map[string]string{}
	for _, m := range slices.Concat(mutants, generatedMutants) {
		path, err := filepath.Abs(filepath.Join("..", m.file))
		require.NoError(t, err)
		if files[path] == "" {
			source, err := os.ReadFile(path)
			require.NoError(t, err)
			files[path] = string(source)
		}
		if n := strings.Count(files[path], m.old); n != 1 {
			t.Errorf("mutant %q: %s has %q %d times; update the mutant to match the rule's code", m.name, m.file, m.old, n)
		}
		off := fmt.Sprintf("(mutant == %q)", m.name)
		files[path] = strings.Replace(files[path], m.old, strings.ReplaceAll(m.new, "OFF", off), 1)

		dir := filepath.Dir(path)
		files[filepath.Join(dir, "mutant.go")] = fmt.Sprintf(
			"package %s\nimport \"os\"\nvar mutant = os.Getenv(%q)\n", filepath.Base(dir), mutantVariable)
	}
	return files
}

func TestEachMutantStillApplies(t *testing.T) { mutatedFiles(t) }

func buildMutants(t *testing.T) (binary string) {
	dir := t.TempDir()
	replace := map[string]string{}
	for path, text := range mutatedFiles(t) {
		replace[path] = filepath.Join(dir, strconv.Itoa(len(replace))+".go")
		require.NoError(t, os.WriteFile(replace[path], []byte(text), 0o600))
	}
	encoded, err := json.Marshal(map[string]any{"Replace": replace})
	require.NoError(t, err)
	overlay := filepath.Join(dir, "overlay.json")
	require.NoError(t, os.WriteFile(overlay, encoded, 0o600))

	binary = filepath.Join(dir, "mutants.exe")
	build := exec.CommandContext(t.Context(), "go", "test", "-c", "-vet=off", "-overlay", overlay, "-o", binary)
	output, err := build.CombinedOutput()
	require.NoError(t, err, "%s", output)
	return binary
}

var reportedViolation = regexp.MustCompile(`plan (\d+) violates ([a-z-]+): .*`)

func TestTheOracleCatchesEachMutant(t *testing.T) {
	if !*mutantsFlag {
		t.Skip("needs -mutants")
	}
	binary := buildMutants(t)
	try := func(t *testing.T, name string, args ...string) []string {
		cmd := exec.CommandContext(t.Context(), binary, append(args, "-shrink=false")...)
		cmd.Env = append(os.Environ(), mutantVariable+"="+name)
		output, _ := cmd.CombinedOutput() // it fails if it finds anything
		return reportedViolation.FindStringSubmatch(string(output))
	}
	for i, m := range slices.Concat(mutants, generatedMutants) {
		test := "-test.run=TestRunsKeepTheirGuarantees"
		if i >= len(mutants) {
			test = "-test.run=TestGeneratedPlansKeepTheGuarantees"
		}
		t.Run(m.name, func(t *testing.T) {
			found := try(t, m.name, test, "-runs="+strconv.Itoa(*mutantRunsFlag))
			require.NotNil(t, found, "no run went wrong")
			t.Log(found[0])
			require.Nil(t, try(t, "", test, "-runs=1", "-seed="+found[1]), "that plan also fails without the mutant")
		})
	}
}
