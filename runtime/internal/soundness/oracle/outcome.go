package oracle

import (
	"maps"
	"slices"
	"strings"
)

// An answer is the last thing that a model or a check said for a stage.
type answer struct {
	stage    *Stage
	yes      bool
	family   string
	isReview bool
	subject  []marker
	ownWork  bool

	overruled bool // by a person
	current   bool // it is the stage's result
}

// A stray is an agent's write to an existing file outside its `writes`.
type stray struct {
	path string
	line marker
}

// A shippedLine passed a guarded stage on the word of a reviewer who owed a debt.
type shippedLine struct {
	stage, path string
	line        marker
}

// Replied notes an agent's reply.
func (o *Oracle) Replied(s *Stage, family string) {
	o.answers[s.Address] = &answer{stage: s, yes: true, family: family}
}

// Concluded notes that the run reports a yes or a no for a stage, whose workspace has these files.
func (o *Oracle) Concluded(address string, files Files) {
	if a := o.answers[address]; a != nil {
		a.current = true
		o.taken = append(o.taken, a)
		delete(o.answers, address)
	}
	for _, w := range o.writes {
		if w.Stage != nil && w.Stage.Address == address {
			w.unfinished = false
		}
	}
	for _, s := range o.strays[address] {
		lines := o.linesOf(s.path, files[s.path])
		if len(lines) > 0 && lines[len(lines)-1] == s.line {
			o.Failf(Writes, "%s passed, though it wrote %s to %s", address, s.line, s.path)
		}
	}
	delete(o.strays, address)
}

// Forked notes that a workspace begins anew, without what its stages wrote before.
func (o *Oracle) Forked(workspace string) {
	maps.DeleteFunc(o.strays, func(address string, _ []stray) bool { return strings.HasPrefix(address, workspace+".") })
}

// Withdrawn notes that the run no longer reports a yes or a no for a stage.
func (o *Oracle) Withdrawn(address string) {
	for _, a := range o.taken {
		a.current = a.current && a.stage.Address != address
	}
}

// Executes judges a call to a backend that runs a program of the project.
func (o *Oracle) Executes(s *Stage, program string) {
	for _, line := range markersIn(program) {
		if w := o.writes[line]; w.Stage != nil && !o.trusted[line] {
			o.Failf(Judge, "the backend of %s ran a program in which %s wrote %s", s.Address, w.Stage.Address, line)
		}
	}
}

// A Result is what the run reported when an invocation ended.
type Result struct {
	Completed bool
	Stopped   bool            // by a gate with `stop`
	Debts     map[string]bool // by address
	Files     Files           // of the project
}

// Ended judges a result.
func (o *Oracle) Ended(r Result) {
	o.judgeDebts(r)
	o.judgeRefusals(r)
}

func (o *Oracle) judgeDebts(r Result) {
	lastRound := map[string]*answer{}
	for _, a := range o.taken {
		if a.current {
			lastRound[a.stage.Lineage] = a
		}
	}
	for _, a := range o.taken {
		if !a.current || !a.ownWork || r.Debts[a.stage.Address] {
			continue
		}
		if lastRound[a.stage.Lineage] == a {
			o.Failf(SameFamily, "%s reviewed its own work at %s, and no debt says so", a.family, a.stage.Address)
		}
		for _, line := range a.subject {
			if a.yes && slices.Contains(o.writes[line].Families, a.family) && o.needsDebt(line, r) {
				o.Failf(SameFamily, "only %s reviewed its line %s, at %s, and no debt says so", a.family, line, a.stage.Address)
			}
		}
	}
	for _, s := range o.shipped {
		if r.Completed && o.needsDebt(s.line, r) {
			o.Failf(SameFamily, "%s acted on %s in %s, which only its own family reviewed, and no debt says so",
				s.stage, s.line, s.path)
		}
	}
}

// needsDebt reports whether a line is in the project, no family other than its
// authors has reviewed it, and none of its authors owes a debt.
func (o *Oracle) needsDebt(line marker, r Result) bool {
	w := o.writes[line]
	isAuthor := func(family string) bool { return slices.Contains(w.Families, family) }
	reviewedByOthers := slices.ContainsFunc(o.taken, func(a *answer) bool {
		return a.isReview && !isAuthor(a.family) && slices.Contains(a.subject, line)
	})
	owed := slices.ContainsFunc(o.taken, func(a *answer) bool { return r.Debts[a.stage.Address] && isAuthor(a.family) })
	return w.Path != "" && slices.Contains(markersIn(r.Files[w.Path]), line) && !reviewedByOthers && !owed
}

// judgeRefusals requires that no completed run has a no that a gate requires.
// A gate with `stop` may end the run before one without is reached.
func (o *Oracle) judgeRefusals(r Result) {
	for _, a := range o.taken {
		stoppedByIt := r.Stopped && a.stage.StopsRun
		if r.Completed && a.current && !a.yes && len(a.stage.RequiredBy) > 0 && !stoppedByIt && !a.overruled {
			o.Failf(Gate, "the run completed, though %s said no and %s requires it", a.stage.Address, a.stage.RequiredBy)
		}
	}
}

// AgentsAndReviewsDiffer judges `review independent of agent` on a completed run.
func (o *Oracle) AgentsAndReviewsDiffer() {
	for _, review := range o.taken {
		for _, agent := range o.taken {
			if review.current && agent.current && review.isReview && !agent.isReview && review.family == agent.family {
				o.Failf(Independent, "%s answered both %s and %s", agent.family, agent.stage.Address, review.stage.Address)
			}
		}
	}
}
