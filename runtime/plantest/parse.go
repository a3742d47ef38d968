package plantest

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/glob"
	"dzplan/internal/ruleid"
	"dzplan/internal/sourcetext"
	"dzplan/internal/spell"
	"dzplan/internal/values"
	"dzplan/lang/diag"
	"dzplan/lang/syntax"
	"dzplan/lang/types"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/hcldata"
	"dzplan/runtime/internal/mock"
	"dzplan/runtime/internal/sim"
	"dzplan/runtime/run"
)

// A setup is all that a test says before the run. At the top of a file it is
// shared: a test's lists come after the file's, and the last entry wins.
type setup struct {
	inputs, models, answers []entry
	comments, timeouts      []entry
	files, uncommitted      []entry
	installed               *hcl.Attribute
	lessons                 []effect.Lesson
	settings                run.Settings
	mocks                   []mock.Stage
	commands, stubs         []script
}

// An entry is one `key = value` of a map.
type entry struct {
	key   string
	value cty.Value
	at    hcl.Range
}

// A script is the results of the commands or calls that a pattern names.
type script struct {
	pattern ir.Pattern
	at      hcl.Range
	results []result // at least one
}

// A result is what one run of a command, or of a stubbed call, does.
type result struct {
	exit    effect.Exit
	outputs []entry // a stub's
	changes []mock.Change
	delay   time.Duration
	failure *run.Failure
}

type parser struct{ hcldata.Decoder }

// Parse reads a test file. There are no tests if there are diagnostics.
func Parse(filename string, src []byte) ([]*Test, diag.List) {
	if sourcetext.Ext(filename) == ".json" {
		return nil, diag.List{diag.Errorf(ruleid.Syntax, diag.Range{File: filename}, "a test is written in HCL")}
	}
	body, diags := hcldata.Parse(filename, src)
	if diags != nil {
		return nil, diags
	}
	var p parser
	var shared Test
	var tests []*Test
	for _, block := range p.setup(&shared, body, labelled("test")) {
		t := shared
		t.Name = block.Labels[0]
		t.Range = syntax.Range(block.DefRange)
		t.lastLine = block.Body.(*hclsyntax.Body).SrcRange.End.Line
		if slices.ContainsFunc(tests, func(other *Test) bool { return other.Name == t.Name }) {
			p.Report(ruleid.Schema, block.LabelRanges[0], "give each test a name of its own",
				"there are two tests called %q", t.Name)
		}
		p.expectations(&t, block, p.setup(&t, block.Body, hcl.BlockHeaderSchema{Type: "expect"}, labelled("stage")))
		tests = append(tests, &t)
	}
	if tests == nil && p.Diags == nil {
		p.Report(ruleid.Schema, body.MissingItemRange(), `add test "NAME" { expect { status = "completed" } }`,
			"the file has no test")
	}
	if p.Diags != nil {
		return nil, p.Diags.Sorted()
	}
	return tests, nil
}

func labelled(blockType string) hcl.BlockHeaderSchema {
	return hcl.BlockHeaderSchema{Type: blockType, LabelNames: []string{"name"}}
}

// setup adds a body's setup to t, and returns its other blocks.
func (p *parser) setup(t *Test, body hcl.Body, others ...hcl.BlockHeaderSchema) hcl.Blocks {
	schema := hcldata.Attributes("plan", "inputs", "files", "uncommitted", "models", "installed", "answers", "lessons",
		"comments", "timeouts", "allow_same_family_qe", "wait", "budget")
	scripts := []string{"mock", "command", "stub"}
	for _, name := range scripts {
		schema.Blocks = append(schema.Blocks, labelled(name))
	}
	schema.Blocks = append(schema.Blocks, others...)
	content := p.Content(body, schema)
	attrs := content.Attributes

	p.Read(attrs["plan"], types.String, &t.Plan)
	t.inputs = slices.Concat(t.inputs, p.entries(attrs["inputs"]))
	t.models = slices.Concat(t.models, p.entries(attrs["models"]))
	t.answers = slices.Concat(t.answers, p.entries(attrs["answers"]))
	t.comments = slices.Concat(t.comments, p.entries(attrs["comments"]))
	t.timeouts = slices.Concat(t.timeouts, p.names(attrs["timeouts"]))
	t.files = slices.Concat(t.files, p.files(attrs["files"]))
	t.uncommitted = slices.Concat(t.uncommitted, p.files(attrs["uncommitted"]))
	t.installed = cmp.Or(attrs["installed"], t.installed)
	p.Read(attrs["allow_same_family_qe"], types.Bool, &t.settings.AllowSameFamily)
	p.Read(attrs["wait"], types.Bool, &t.settings.Wait)
	var calls int
	if p.Read(attrs["budget"], types.Number, &calls) {
		t.settings.Calls = &calls
		if calls < 0 {
			p.Report(ruleid.TypeMismatch, attrs["budget"].Range, "", "budget cannot be negative")
		}
	}
	lesson := types.Object(
		types.Field{Name: "text", Type: types.String},
		hcldata.Optional("reward", types.Number, "1"),
		hcldata.Optional("domain", types.String, `""`),
	)
	var lessons []effect.Lesson
	if p.Read(attrs["lessons"], types.List(lesson), &lessons) {
		t.lessons = lessons
	}

	mocks, diags := mock.Decode("", content.Blocks.OfType("mock"))
	p.Diags = append(p.Diags, diags...)
	t.mocks = slices.Concat(t.mocks, mocks.Stages)
	t.commands = slices.Concat(t.commands, p.scripts(content.Blocks.OfType("command"), p.commandResult))
	t.stubs = slices.Concat(t.stubs, p.scripts(content.Blocks.OfType("stub"), p.stubResult))
	return slices.DeleteFunc(content.Blocks, func(b *hcl.Block) bool { return slices.Contains(scripts, b.Type) })
}

// entries reads a map in the order written.
func (p *parser) entries(attr *hcl.Attribute) (entries []entry) {
	if attr == nil {
		return nil
	}
	pairs, errs := hcl.ExprMap(attr.Expr)
	if errs.HasErrors() {
		p.Report(ruleid.TypeMismatch, attr.Expr.Range(), "write it like { name = value }", "%s is not a map", attr.Name)
	}
	for _, pair := range pairs {
		e := entry{at: hcl.RangeBetween(pair.Key.Range(), pair.Value.Range())}
		named := p.Read(&hcl.Attribute{Name: "a key", Expr: pair.Key}, types.String, &e.key)
		e.value, errs = hcldata.Value(pair.Value, nil)
		p.ReportHCL(ruleid.Schema, e.at, errs)
		if slices.ContainsFunc(entries, func(other entry) bool { return other.key == e.key }) {
			p.Report(ruleid.Schema, e.at, "keep one", "%s has %q twice", attr.Name, e.key)
		} else if named && !errs.HasErrors() {
			entries = append(entries, e)
		}
	}
	return entries
}

// names reads a list of strings as the keys of entries.
func (p *parser) names(attr *hcl.Attribute) (entries []entry) {
	var names []string
	if p.Read(attr, types.List(types.String), &names) {
		for _, name := range names {
			entries = append(entries, entry{key: name, at: attr.Range})
		}
	}
	return entries
}

func (p *parser) files(attr *hcl.Attribute) []entry {
	entries := p.entries(attr)
	for _, e := range entries {
		if err := glob.CheckPath(e.key); err != nil {
			p.Report("path-escape", e.at, "give a path relative to the project", "%v", err)
		} else if !e.value.IsNull() && e.value.Type() != cty.String {
			p.Report(ruleid.TypeMismatch, e.at, "give its text, or null for no file",
				"the file %q is %s", e.key, values.Noun(e.value))
		}
	}
	return entries
}

// overlay returns base with the entries' files written, or removed if null.
func overlay(base sim.Files, entries []entry) sim.Files {
	files := sim.Files{}
	maps.Copy(files, base)
	for _, e := range entries {
		if e.value.IsNull() {
			delete(files, path.Clean(e.key))
		} else {
			files[path.Clean(e.key)] = e.value.AsString()
		}
	}
	return files
}

// scripts reads blocks that each hold `result` blocks, or are their one result.
func (p *parser) scripts(blocks hcl.Blocks, read func(hcl.Body) result) (scripts []script) {
	several := &hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{{Type: "result"}}}
	for _, block := range blocks {
		s := script{pattern: ir.Pattern(block.Labels[0]), at: block.LabelRanges[0]}
		if slices.ContainsFunc(scripts, func(other script) bool { return other.pattern == s.pattern }) {
			p.Report(ruleid.Schema, s.at, "give one block a result block for each run", "%q is scripted twice", s.pattern)
		}
		if content, _, _ := block.Body.PartialContent(several); len(content.Blocks) == 0 {
			s.results = []result{read(block.Body)}
		} else {
			for _, inner := range p.Content(block.Body, several).Blocks {
				s.results = append(s.results, read(inner.Body))
			}
		}
		scripts = append(scripts, s)
	}
	return scripts
}

func (p *parser) commandResult(body hcl.Body) result {
	schema := hcldata.Attributes("exit_code", "stdout", "stderr", "output", "error", "delay")
	content := p.Content(body, mock.WithChanges(schema))
	attrs := content.Attributes
	r := result{delay: p.Duration(attrs["delay"]), changes: mock.DecodeChanges(&p.Decoder, content)}
	if p.Read(attrs["exit_code"], types.Number, &r.exit.Code) && (r.exit.Code < 0 || r.exit.Code > 255) {
		p.Report(ruleid.TypeMismatch, attrs["exit_code"].Range, "", "an exit code is from 0 to 255")
	}
	p.Read(attrs["stdout"], types.String, &r.exit.Stdout.Text)
	p.Read(attrs["stderr"], types.String, &r.exit.Stderr.Text)
	if output := attrs["output"]; output != nil && attrs["stdout"] != nil {
		p.Report(ruleid.Schema, output.NameRange, "keep one", "a result has both stdout and output")
	} else if output != nil {
		r.exit.Stdout.Text = string(p.Encode(output, types.Any))
	}
	var detail string
	if p.Read(attrs["error"], types.String, &detail) {
		r.failure = &run.Failure{Reason: run.CommandFailed, Detail: detail}
	}
	return r
}

func (p *parser) stubResult(body hcl.Body) result {
	attrs := p.Content(body, hcldata.Attributes("outputs", "reason", "detail", "delay")).Attributes
	r := result{delay: p.Duration(attrs["delay"]), outputs: p.entries(attrs["outputs"])}
	failure := run.Failure{Reason: run.CallFailed, Detail: "a scripted failure"}
	if p.Read(attrs["reason"], types.String, &failure.Reason) {
		r.failure = &failure
		p.reason(attrs["reason"], failure.Reason)
	}
	if p.Read(attrs["detail"], types.String, &failure.Detail) {
		r.failure = &failure
	}
	return r
}

func (p *parser) reason(attr *hcl.Attribute, reason run.Reason) {
	var all []string
	for _, advice := range run.AllAdvice() {
		all = append(all, string(advice.Reason))
	}
	if !slices.Contains(all, string(reason)) {
		p.Report(ruleid.TypeMismatch, attr.Expr.Range(), spell.Hint(string(reason), all), "%q is not a reason", reason)
	}
}

// find returns the result of an instance's nth run, as [mock.Script.Find] does.
func find(scripts []script, addr ir.Address, name string, nth int) *result {
	for _, s := range slices.Backward(scripts) {
		if s.pattern.Match(addr, name) {
			return mock.Nth(s.results, nth)
		}
	}
	return nil
}
