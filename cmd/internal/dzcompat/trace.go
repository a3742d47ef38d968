package dzcompat

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"dzplan/internal/kind"
	"dzplan/internal/loopplan"
	"dzplan/internal/safetext"
	"dzplan/runtime/backend"
	"dzplan/runtime/run"
)

// A call is one dispatch of a step's model.
type call struct {
	run.Attempt
	step    *loopplan.Step
	item    string
	outcome string // empty while it is under way

	id  string // these two are set as the trace is numbered
	seq int
}

// An event is a call's dispatch or settling, or else the truncating of a fanout.
type event struct {
	at      time.Time
	call    *call
	settled bool
	region  *loopplan.Boundary
}

// rank orders events with the same time: a call that ends comes before one that
// begins.
func (e event) rank() int {
	switch {
	case e.settled && e.call.StartedAt.Before(e.at):
		return 0
	case e.region != nil:
		return 1
	case !e.settled:
		return 2
	}
	return 3
}

// firstSeq is the number of the first event. Before it is run.opened.
const firstSeq = 2

// events returns what has happened in a run, in order.
func (p *Plan) events(v *run.View) (events []event) {
	for _, b := range p.Boundaries {
		if b.Fanout == nil || len(b.Fanout.Items) == b.Fanout.Declared {
			continue
		}
		for _, s := range v.Stages {
			if kind.Of(s.Kind).Body == kind.PerItem && s.Name == b.Step.Stage && !s.StartedAt.IsZero() {
				events = append(events, event{at: s.StartedAt, region: b})
			}
		}
	}
	var undelivered *run.Stage
	if r := v.Result; r != nil && r.Failure != nil && p.failedCheck(*r.Failure).Requirement == loopplan.DeliversFiles {
		undelivered = p.latest(v, p.failedCheck(*r.Failure).Agent)
	}
	for s, step := range p.agents(v) {
		for i, a := range s.Attempts {
			if a.Spent.Calls == 0 {
				continue // refused before any work
			}
			failed := i == len(s.Attempts)-1 && (s.Failure != nil || s == undelivered)
			c := &call{Attempt: a, step: step, item: itemOf(s, step), outcome: outcome(a, failed)}
			events = append(events, event{at: a.StartedAt, call: c})
			if c.outcome != "" {
				events = append(events, event{at: a.EndedAt, call: c, settled: true})
			}
		}
	}
	slices.SortStableFunc(events, func(a, b event) int {
		return cmp.Or(a.at.Compare(b.at), cmp.Compare(a.rank(), b.rank()))
	})
	calls := 0
	for i, e := range events {
		if c := e.call; c != nil && !e.settled {
			calls++
			c.id = fmt.Sprintf("%s#%d", strings.TrimSuffix(c.step.ID+":"+c.item, ":"), calls)
			c.seq = firstSeq + i
		}
	}
	return events
}

func itemOf(s *run.Stage, step *loopplan.Step) string {
	if f := step.Boundary.Fanout; f != nil {
		segments, _ := s.Address.Segments()
		if i, err := strconv.Atoi(segments[0].Key); err == nil && i < len(f.Items) {
			return f.Items[i]
		}
	}
	return ""
}

func outcome(a run.Attempt, failed bool) string {
	switch {
	case a.EndedAt.IsZero():
		return ""
	case a.Fault != nil && (a.Fault.Class == backend.Timeout || a.Fault.Class == backend.Failed ||
		a.Fault.Class == backend.Transient):
		return "null" // nothing came back
	case a.Fault != nil || a.Interrupted || failed:
		return "error"
	}
	return "ok"
}

// model returns the id of the model that answered, or else of the one asked for.
func (p *Plan) model(a run.Attempt) string {
	route, _ := p.program.Route(a.Route)
	return cmp.Or(a.Model, route.Model)
}

// execFp returns dzplan's substitute for the format's execution fingerprint.
func execFp(v *run.View) string { return strings.TrimPrefix(v.Digest, "sha256:") }

// orNull returns nil for a zero value. The format writes what is unknown as null.
func orNull[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

type traceLine struct {
	V     int    `json:"v"`
	RunID string `json:"runId"`
	Seq   int    `json:"seq"`
	Event string `json:"event"`
}

type (
	opened struct {
		traceLine
		PlanDigest  string `json:"planDigest"`
		ExecFp      string `json:"execFp"`
		EmitterPath string `json:"emitterPath"`
	}
	dispatched struct {
		traceLine
		InvocationID string  `json:"invocationId"`
		StepID       string  `json:"stepId"`
		ItemKey      *string `json:"itemKey"`
		Attempt      int     `json:"attempt"`
		Phase        string  `json:"phase"`
		Model        *string `json:"model"`
		CausedBy     []int   `json:"causedBy"`
	}
	settled struct {
		traceLine
		InvocationID string `json:"invocationId"`
		Outcome      string `json:"outcome"`
	}
	truncated struct {
		traceLine
		Stage        string `json:"stage"`
		RegistrySize int    `json:"registrySize"`
		Dispatched   int    `json:"dispatched"`
		Reason       string `json:"reason"`
	}
	closed struct {
		traceLine
		Counts map[string]int `json:"counts"`
	}
)

// WriteTrace writes the run of a loop-plan/1 plan as the format's trace.jsonl.
func WriteTrace(w io.Writer, v *run.View) error {
	p, err := planOfRun(v)
	if err != nil {
		return err
	}
	var lines []any
	next := func(event string) traceLine { return traceLine{1, v.ID, len(lines) + 1, event} }
	lines = append(lines, opened{next("run.opened"), p.Digest(), execFp(v), "dz-process"})
	counts := map[string]int{"dispatched": 0, "settled": 0}
	lastSettled := map[*loopplan.Step]int{}
	for _, e := range p.events(v) {
		switch c := e.call; {
		case c == nil:
			f := e.region.Fanout
			lines = append(lines, truncated{
				next("fanout-truncated"), e.region.Step.ID, f.Declared, len(f.Items), f.Reason,
			})
		case e.settled:
			lines = append(lines, settled{next("settled"), c.id, c.outcome})
			counts["settled"]++
			lastSettled[c.step] = len(lines)
		default:
			causes := []int{}
			for _, dep := range c.step.Deps {
				if seq := lastSettled[dep]; seq > 0 {
					causes = append(causes, seq)
				}
			}
			lines = append(lines, dispatched{
				next("dispatched"), c.id, c.step.ID, orNull(c.item), c.Try, c.step.Phase,
				orNull(p.model(c.Attempt)), causes,
			})
			counts["dispatched"]++
		}
	}
	if v.Status == run.Completed && v.Result.Stopped == "" {
		lines = append(lines, closed{next("run.closed"), counts})
	}
	return writeLines(w, lines)
}

func planOfRun(v *run.View) (*Plan, error) {
	if p := Of(v.Program); p != nil {
		return p, nil
	}
	return nil, fmt.Errorf("run %s did not run a %s plan, so it has no records in that format", v.ID, loopplan.Schema)
}

func writeLines[Line any](w io.Writer, lines []Line) error {
	for _, line := range lines {
		if err := safetext.WriteJSON(w, line); err != nil {
			return err
		}
	}
	return nil
}
