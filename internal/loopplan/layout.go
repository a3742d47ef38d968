package loopplan

import (
	"cmp"
	"math"
	"strconv"
	"strings"
	"time"

	"dzplan/internal/debt"
)

// A Boundary is what runs at one time: a top-level agent, a gate, a pause, or a
// whole region, which is a fanout with its members and its join.
type Boundary struct {
	Step *Step // of a region, its fanout step

	Gate   *Gate
	Fanout *Fanout
	Pause  *Pause
	Asks   *Step // the pause step that asks for Pause's argument: the first to need it

	// A gate with redos becomes a loop. Loop names it, and Redo names the stage inside
	// it that repeats the route step. If the route step comes just before the gate, that
	// is the step's own stage.
	Loop, Redo string

	join *value
}

// The inputs of a translation. Each is declared only if it is read.
const (
	InputCoderFamily    = debt.InputCoderFamily
	InputDefaultBackend = "default_backend"
	InputWaiver         = debt.InputWaiver
	InputStageTimeout   = "stage_timeout"
)

// defaultStageTimeout is the format's limit on one call.
const defaultStageTimeout = 560 * time.Second

// layOut finds the boundaries of a valid plan, and names its steps' stages.
func (p *Plan) layOut() {
	for _, s := range p.Steps {
		s.Boundary = &Boundary{Step: s}
	}
	for _, f := range p.fanouts {
		b := p.step(f.doc.get("stage")).Boundary
		b.Fanout = f
		for _, member := range f.Chain {
			member.Boundary = b
		}
	}
	for _, j := range p.joins {
		b := p.step(j.get("forStage")).Boundary
		b.join = j
		p.step(j.get("stage")).Boundary = b
	}
	for _, g := range p.gates {
		p.step(g.doc.get("stepId")).Boundary.Gate = g
	}
	pauses := map[string]*Pause{}
	askers := map[string]*Step{}
	for _, row := range p.pauses {
		pauses[row.State] = row
	}
	names := p.nameSteps()
	for _, s := range p.Steps {
		b := s.Boundary
		switch {
		case b.Step != s:
			continue
		case s.Kind == KindPause:
			b.Pause = cmp.Or(pauses[s.pauseState()], &Pause{State: s.pauseState(), ResumeArg: "resume"})
			b.Asks = cmp.Or(askers[b.Pause.ResumeArg], s)
			askers[b.Pause.ResumeArg] = b.Asks
		case s.Kind == KindGate && b.Gate == nil:
			b.Gate = &Gate{}
		case s.Kind == KindGate && b.Gate.Redos > 0:
			route := b.Gate.Route
			b.Loop = names.fresh(s.Stage + "_rounds")
			b.Redo = route.Stage
			if p.Boundaries[len(p.Boundaries)-1] != route.Boundary {
				b.Redo = names.fresh(route.Stage + "_redo")
			}
		}
		p.Boundaries = append(p.Boundaries, b)
	}
	p.names = names
}

// A namer allocates unique identifiers.
type namer map[string]bool

// nameSteps lets each id that is an identifier keep its name.
func (p *Plan) nameSteps() namer {
	names := namer{InputCoderFamily: true, InputDefaultBackend: true, InputWaiver: true, InputStageTimeout: true}
	for _, s := range p.Steps {
		if identifier(s.ID) == s.ID && !names[s.ID] {
			s.Stage = names.fresh(s.ID)
		}
	}
	for _, s := range p.Steps {
		if s.Stage == "" {
			s.Stage = names.fresh(identifier(s.ID))
		}
	}
	return names
}

func (taken namer) fresh(wanted string) string {
	name := wanted
	for n := 2; taken[name]; n++ {
		name = wanted + "_" + strconv.Itoa(n)
	}
	taken[name] = true
	return name
}

func identifier(text string) string {
	name := keep(text, wordChars+"-")
	if strings.ContainsAny(name[:1], digits+"-") {
		return "_" + name
	}
	return name
}

// Stages maps the name of each stage that calls a model to its step.
func (p *Plan) Stages() map[string]*Step {
	stages := map[string]*Step{}
	for _, s := range p.Steps {
		if s.Dispatches() {
			stages[s.Stage] = s
		}
		if b := s.Boundary; b.Loop != "" {
			stages[b.Redo] = b.Gate.Route
		}
	}
	return stages
}

// Attempts returns the most calls that one run of the step makes. A step is retried
// only if it lists failure classes, and its budget caps the attempts.
func (s *Step) Attempts() int {
	retry := s.doc.get("retry")
	if len(retry.get("retryableFailureClasses").list()) == 0 {
		return 1
	}
	return max(1, min(retry.get("maxAttempts").count(1), s.maxAgents(maxCount)))
}

func (s *Step) maxAgents(absent int) int { return s.doc.get("budget").get("maxAgents").count(absent) }

// RetryOn returns the failure classes that the step retries, by dzplan's names.
func (s *Step) RetryOn() (classes []string) {
	for _, class := range distinct(s.doc.get("retry").get("retryableFailureClasses").strs()) {
		switch class {
		case "transport":
			classes = append(classes, "transient", "failed")
		case "malformed-output":
			classes = append(classes, "bad-output")
		case "policy-refusal":
			classes = append(classes, "rejected")
		default:
			classes = append(classes, class)
		}
	}
	return classes
}

// Calls is the most calls that the boundary makes. Like the other sums here it
// is a float, because the format's numbers have no upper limit.
func (b *Boundary) Calls() (calls float64) {
	switch {
	case b.Fanout != nil:
		for _, member := range b.Fanout.Chain {
			calls += float64(len(b.Fanout.Items)) * float64(member.Attempts())
		}
	case b.Step.Dispatches():
		own := float64(b.Step.Attempts())
		calls = own
		if b.Loop != "" {
			calls += float64(b.Gate.Redos) * (own + float64(b.Gate.Route.Attempts()))
		}
	}
	return calls
}

// Seconds is how long the boundary's calls take if each uses all its time.
func (b *Boundary) Seconds(stageTimeout time.Duration) float64 {
	if b.Fanout != nil {
		return math.Ceil(b.Calls() * stageTimeout.Seconds() / float64(b.Fanout.Parallel))
	}
	return b.Calls() * stageTimeout.Seconds()
}

// Totals returns the calls that the steps' budgets add up to, and the worst case.
func (p *Plan) Totals() (declared, worst float64) {
	for _, s := range p.Steps {
		declared += float64(s.maxAgents(1))
	}
	for _, b := range p.Boundaries {
		worst += b.Calls()
		if b.Loop != "" {
			declared += float64(b.Gate.Redos) * (float64(b.Step.maxAgents(1)) + float64(b.Gate.Route.maxAgents(1)))
		}
	}
	return declared, worst
}

// Budget is the plan's cap on calls. The format counts a member once however
// many items it runs for, so the cap is raised to the worst case.
func (p *Plan) Budget() int {
	declared, worst := p.Totals()
	for _, b := range p.Boundaries {
		if b.Loop != "" && b.Redo != b.Gate.Route.Stage {
			worst += float64(b.Gate.Route.Attempts()) // lint counts a redo in the first round too
		}
	}
	return int(min(max(declared, worst), maxCount))
}

// Route returns the step's model as a route, and false if the format cannot
// tell its family.
func (s *Step) Route() (string, bool) {
	model := s.Model
	lower := strings.ToLower(s.Model)
	vendor, id := lower, ""
	if cut := strings.IndexAny(model, ":/"); cut >= 0 {
		vendor = strings.ToLower(model[:cut])
		id = ":" + model[cut+1:]
	}
	switch {
	case lower == "opus", lower == "sonnet", lower == "haiku", lower == "fable":
		return lower, true
	case vendor == "claude":
		return "claude" + id, true
	case vendor == "codex", vendor == "openai":
		return "codex" + id, true
	case strings.HasPrefix(model, "claude-"), strings.HasPrefix(model, "gpt-"):
		return model, true
	case strings.HasPrefix(lower, "claude"):
		return "claude:" + model, true
	case strings.HasPrefix(lower, "codex"), strings.HasPrefix(lower, "gpt"), strings.HasPrefix(lower, "openai"):
		return "codex:" + model, true
	}
	return "", false
}
