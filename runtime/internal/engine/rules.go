package engine

import (
	"slices"
	"strings"

	"dzplan/compiler/ir"
	"dzplan/internal/glob"
	"dzplan/internal/kind"
	"dzplan/internal/policy"
	"dzplan/internal/values"
	"dzplan/lang/types"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/internal/provenance"
	"dzplan/runtime/run"
)

// A rule is an invariant that the run enforces, in one instance of the plan that states it.
type rule struct {
	*ir.Invariant
	top    *frame  // of that plan
	passed []*task // the stages of its Object, verdicts aside, that came out ok
}

// enforce adds the invariants of the frame's plan, or of the project, to those in force.
func (f *frame) enforce(invariants []*ir.Invariant) {
	f.rules = slices.Clip(f.rules)
	for _, inv := range invariants {
		f.limitsFamilies = f.limitsFamilies || inv.Subject.Asks("family") || inv.Object.Asks("family")
		r := &rule{Invariant: inv, top: f}
		f.rules = append(f.rules, r)
		if inv.Form == ir.FormAfter || inv.Form == ir.FormIndependent {
			f.engine.rules = append(f.engine.rules, r)
		}
	}
}

func (r *rule) selects(s ir.Selector, t *task) bool { return r.selectsAs(s, t, t.families) }

// selectsAs is selects for a task that the given families answer.
func (r *rule) selectsAs(s ir.Selector, t *task, families []string) bool {
	return s.Matches(r.traitsOf(t, families))
}

// surelySelects is selects for the stages that satisfy a rule, which a model of unknown family does not.
// Nor does a stage that a planner wrote.
func (r *rule) surelySelects(s ir.Selector, t *task) bool {
	return t.frame.generated == nil && s.SurelyMatches(r.traitsOf(t, t.families))
}

func (r *rule) traitsOf(t *task, families []string) ir.Traits {
	traits := ir.Traits{Stage: t.stage, Name: strings.TrimPrefix(t.name, r.top.calls), Families: families, Writes: t.claim.writes}
	if !t.traits().AppliesPatches { // an apply claims files, never directories
		traits.Writes = glob.WithLikelyDirectories(traits.Writes)
	}
	for f := t.frame; f != r.top && f.owner != nil; f = f.owner.frame {
		traits.Inherited = append(traits.Inherited, f.owner.stage.Tags()...)
	}
	return traits
}

// evadedRule returns a failure if the task wrote inside a name that a rule's
// `writes` test took for a file, so that the rule was not applied to it.
func (t *task) evadedRule(changed []effect.FileName) *run.Failure {
	if failure := t.wroteOutsideLimits(changed); failure != nil {
		return failure
	}
	for _, r := range t.frame.rules {
		selectors := []ir.Selector{r.Subject, r.Object}
		if r.Form == ir.FormAfter {
			selectors = selectors[:1] // a B that was not counted breaks nothing
		}
		for _, s := range selectors {
			if path, found := r.fileThatSelects(s, t, changed); found {
				return run.Failf(run.InvariantBroken, "invariant %q: it wrote %s and so matches %s, which its `writes` did not show; "+
					"write a directory there as \"NAME/**\"", r.Name, path, s)
			}
		}
	}
	return nil
}

// fileThatSelects returns a declared, changed file by which a selector picks a task that it did not pick before.
func (r *rule) fileThatSelects(s ir.Selector, t *task, changed []effect.FileName) (effect.FileName, bool) {
	if !s.Asks("writes") || r.selects(s, t) {
		return "", false
	}
	traits := r.traitsOf(t, t.families)
	declared := slices.Clip(traits.Writes)
	for _, path := range glob.Within(t.claim.writes, changed) {
		traits.Writes = append(declared, glob.Literal(string(path)))
		if s.Matches(traits) {
			return path, true
		}
	}
	return "", false
}

// maySelect is selects for a task that has not run, so only its name and tags are known.
func (r *rule) maySelect(s ir.Selector, t *task) bool {
	s.Tests = slices.DeleteFunc(slices.Clone(s.Tests), func(test ir.Test) bool {
		return test.Key != "name" && test.Key != "tag"
	})
	return r.selects(s, t)
}

// guardedBy returns the `every` rules that must hold before the task starts.
func (t *task) guardedBy() []*rule {
	rules := slices.DeleteFunc(slices.Clone(t.frame.rules), func(r *rule) bool {
		return r.Form != ir.FormAfter || !r.maySelect(r.Subject, t)
	})
	for _, r := range t.rulesOfSecretSources() {
		if !slices.Contains(rules, r) {
			rules = append(rules, r)
		}
	}
	return rules
}

// provesFresh reports whether a `fresh` rule may come to rest on the task.
func (t *task) provesFresh() bool {
	if t.frame.generated != nil {
		return false
	}
	return slices.ContainsFunc(t.frame.rules, func(r *rule) bool { return r.Fresh && r.maySelect(r.Object, t) })
}

// notePassed tells the rules about a task that has ended. Verdicts are the business of package provenance.
func (t *task) notePassed() {
	if t.ended.State != history.OK || t.ended.TimedOut || t.traits().Judges || t.traits().Background {
		return
	}
	for _, r := range t.frame.rules {
		if r.Form == ir.FormAfter && r.surelySelects(r.Object, t) {
			r.passed = append(r.passed, t)
		}
	}
}

// selectsVerdict reports whether the check or review at an address is one of the rule's Object.
func (r *rule) selectsVerdict(addr ir.Address) bool {
	t := r.top.engine.tasks[addr]
	if t == nil || t.ended == nil {
		return false
	}
	return r.surelySelects(r.Object, t) && (!r.Fresh || !t.lacksRecordOfFiles())
}

// lacksRecordOfFiles reports whether a task that has ended is an isolated review
// of the first release, which did not record which files the reviewer could read.
func (t *task) lacksRecordOfFiles() bool {
	review := t.ended.Review
	return review != nil && review.Shown == nil && t.stage.Flag(kind.AttrIsolated)
}

// reviewsToRepeat returns the passed reviews that a `fresh` rule cannot count until they are given again.
func (r *rule) reviewsToRepeat() []ir.Address {
	var reviews []ir.Address
	for _, t := range r.top.engine.finished {
		passed := t.ended.State == history.OK
		if r.Fresh && passed && t.lacksRecordOfFiles() && r.surelySelects(r.Object, t) {
			reviews = append(reviews, t.addr)
		}
	}
	return reviews
}

// onContent returns the rule in the terms of package provenance.
func (r *rule) onContent() provenance.Rule {
	rule := provenance.Rule{
		Selects:  r.selectsVerdict,
		CoversOf: func(addr ir.Address) []string { return r.top.engine.tasks[addr].claim.reads },
	}
	var visit func(t *task) bool
	visit = func(t *task) bool {
		if t.container != nil && t.container.itemsToCome != nil {
			return !slices.ContainsFunc(t.container.itemsToCome(), func(f *frame) bool { return !f.eachStage(visit) })
		}
		if !t.traits().Judges || t.frame.generated != nil || !r.maySelect(r.Object, t) {
			return true
		}
		covers := t.plannedCovers()
		rule.Covers = append(rule.Covers, covers)
		return !slices.Equal(covers, everything)
	}
	r.top.eachStage(visit)
	return rule
}

var everything = []string{"**"}

// plannedCovers returns the paths that a verdict covers, or would if it ran.
// Those that cannot be known yet may be any.
func (t *task) plannedCovers() []string {
	v, known := previewValue(t.frame, t.stage.Attrs[kind.AttrCovers])
	if !known || v.IsNull() {
		return everything
	}
	v, err := values.Convert(v, types.List(types.String))
	if err != nil {
		return everything
	}
	covers := []string{}
	for _, pattern := range v.AsValueSlice() {
		if !pattern.IsNull() {
			covers = append(covers, pattern.AsString())
		}
	}
	return covers
}

// dependence returns how an `independent of` rule would be broken if a model
// answered the task, or nil.
func (t *task) dependence(model policy.Authors) *run.Failure {
	families := model.Families
	for _, r := range t.frame.rules {
		if r.Form != ir.FormIndependent {
			continue
		}
		for _, other := range t.engine.modelTasks {
			paired := r.selectsAs(r.Subject, t, families) && r.selects(r.Object, other) ||
				r.selectsAs(r.Object, t, families) && r.selects(r.Subject, other)
			sameStage := other.stage == t.stage && other.name == t.name
			if paired && !sameStage && slices.Contains(other.frame.rules, r) && other.answeredBy().Include(model) {
				return run.Failf(run.InvariantBroken,
					"invariant %q: family %s has already answered %s", r.Name, shortList(families), other.addr)
			}
		}
	}
	return nil
}

// answeredBy returns the models that gave the task its reply or wrote files for it.
func (t *task) answeredBy() policy.Authors {
	models := provenance.AuthorsOfReply(t.instance())
	if in := t.instance(); in != nil {
		for _, call := range in.Calls {
			if c := call.Called; c != nil && (len(c.Wrote) > 0 || c.Lost && len(in.Writes) > 0) {
				models = models.With(provenance.ModelThatAnswered(call))
			}
		}
	}
	return models
}
