package loopplan

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"dzplan/internal/debt"
	"dzplan/internal/glob"
)

// A Check is a stage that fails unless an agent has met a requirement.
type Check struct {
	Requirement Requirement
	Agent       string // its stage
}

// Requirement is what a Check demands of an agent.
type Requirement int

// The requirements.
const (
	Passes        Requirement = iota + 1 // its verdict is PASS
	DeliversFiles                        // it delivers each of its files
	CrossFamily                          // it is not of the coder's family
)

// agent writes the stage that calls a step's model, and those that check on it.
func (t *translator) agent(s *Step, name string, prompt text, when string) {
	writes := s.doc.get("artifacts").get("writes")
	t.phase(s)
	t.stage(s.doc, "agent", name, func() {
		if when != "" {
			t.attr(nil, "when", "%s", when)
		}
		t.describe(s)
		if s.IsQE() {
			t.attr(nil, "tags", "[%q]", debt.TagQE)
		}
		t.attr(s.doc.get("model"), "model", "%s", t.model(s))
		t.attr(nil, "timeout", "%s", t.use("input."+InputStageTimeout))
		t.attr(s.doc.get("retry"), "attempts", "%d", s.Attempts())
		if s.Attempts() > 1 {
			t.attr(s.doc.get("retry"), "retry_on", "%s", list(s.RetryOn()))
		}
		if len(s.Writes) > 0 {
			t.attr(writes, "writes", "%s", list(s.globs()))
		}
		if len(s.Writes) > 0 && !s.DeliversFiles {
			t.attr(writes, "must_write", "false")
		}
		t.attr(s.doc.get("prompt"), "prompt", "%s", prompt.hcl(t.depth()))
	})
	if s.DeliversFiles {
		t.checkDelivery(s, name, writes)
	}
	if s.IsQE() {
		t.stage(s.doc.get("x-role"), "gate", t.check(name, "_family", CrossFamily), func() {
			t.attr(nil, "require", "%s || agent.%s.family != %s",
				t.use("input."+InputWaiver), name, t.use("input."+InputCoderFamily))
			t.attr(nil, "message", `"%s was answered by the family that wrote the code"`, s.ID)
		})
	}
}

// checkDelivery writes the stages that require an agent to deliver every one of its
// files. `must_write` is not enough: a change to any one file, a deletion or an
// earlier round's change satisfies it.
func (t *translator) checkDelivery(s *Step, name string, writes *value) {
	if files := s.Files(); len(files) > 1 || t.depth() > 0 {
		t.stage(writes, "gate", t.check(name, "_changed", DeliversFiles), func() {
			t.attr(nil, "require", "length(setsubtract(%s, agent.%s.files)) == 0", list(files), name)
			t.attr(nil, "message", `"%s must change each of its files, and changed ${jsonencode(agent.%s.files)}"`,
				s.ID, name)
		})
	}
	t.stage(writes, "barrier", t.check(name, "_exists", DeliversFiles), func() {
		t.attr(nil, "files", "%s", list(s.globs()))
		t.attr(nil, "timeout", `"5s"`)
	})
}

// check names a stage that checks on an agent.
func (t *translator) check(agent, suffix string, requirement Requirement) string {
	name := t.names.fresh(agent + suffix)
	t.checks[name] = Check{requirement, agent}
	return name
}

// Files returns the step's writes, spelt as the run reports files.
func (s *Step) Files() []string {
	files := make([]string, len(s.Writes))
	for i, file := range s.Writes {
		files[i] = file
		if file != "" && !strings.Contains("/"+file+"/", "/../") { // lint must see a path that escapes
			files[i] = path.Clean(file)
		}
	}
	return distinct(files)
}

func (s *Step) globs() []string {
	globs := s.Files()
	for i, file := range globs {
		globs[i] = glob.Literal(file)
	}
	return globs
}

func (t *translator) model(s *Step) string {
	if route, ok := s.Route(); ok {
		return quote(route)
	}
	backend := t.use("input." + InputDefaultBackend)
	if s.Model == "" {
		return t.use("local.default_model")
	}
	return `"${` + backend + `}:` + escape(s.Model) + `"`
}

// prompt returns a step's prompt, with the values of the steps upstream of it.
func (t *translator) prompt(s *Step, upstream []*Step) (prompt text) {
	prompt.addText(cmp.Or(s.Prompt, "TODO: the prompt of "+s.ID))
	if len(s.Reads) > 0 {
		prompt.addText("Read these files: " + strings.Join(s.Reads, ", "))
	}
	if len(s.Writes) > 0 {
		prompt.addText("Write these files: " + strings.Join(s.Writes, ", "))
	}
	if len(s.Tools) > 0 {
		prompt.addText("Use only these tools: " + strings.Join(s.Tools, ", "))
	}
	if g := s.Boundary.Gate; g != nil {
		prompt.addText(fmt.Sprintf(`You are a %s gate. End your reply with exactly one line, `+
			`either "GATE: PASS" or "GATE: FAIL", and write no other line like it.`,
			cmp.Or(g.doc.get("kind").str(), "quality")))
	}
	var sources []*Boundary
	for _, dep := range upstream {
		sources = append(sources, dep.Boundary)
	}
	sources = distinct(sources)
	for _, b := range sources {
		label := "upstream value: "
		value := "jsonencode(" + t.values[b] + ")"
		if len(sources) > 1 {
			label = "upstream value (" + b.Step.ID + "): "
		}
		if b.Fanout == nil { // JSON has no line of its own to be taken for a verdict
			value = t.quoted(t.values[b])
		}
		prompt.addValue(label, value)
	}
	return prompt
}

// quoted returns an expression for the same text with anything that looks like a
// verdict marked as a quotation.
func (t *translator) quoted(expr string) string {
	return fmt.Sprintf(`replace(%s, %s, "[quoted-gate-verdict] $1")`, expr, t.use("local.like_a_verdict"))
}
