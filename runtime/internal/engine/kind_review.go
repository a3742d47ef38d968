package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/internal/policy"
	"dzplan/internal/values"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/internal/provenance"
	"dzplan/runtime/run"
)

type reviewArgs struct {
	modelArgs
	Covers     []string          `attr:"covers"`
	MinGrade   string            `attr:"min_grade"`
	SameFamily string            `attr:"same_family"`
	Isolated   bool              `attr:"isolated"`
	Since      string            `attr:"since"`
	Subject    map[string]string `attr:"subject"`
	Authors    []string          `attr:"authors"`
}

func init() {
	register(kind.Review, runReview, withModelFields(fieldFuncs{
		kind.FieldGrade:    verdictField(kind.FieldGrade),
		kind.FieldSummary:  verdictField(kind.FieldSummary),
		kind.FieldFindings: verdictField(kind.FieldFindings),
		kind.FieldReport:   stringField(func(e *history.Ended) string { return parseVerdict(e.Text).report() }),
		kind.FieldDebt:     func(t *task) (cty.Value, error) { return cty.BoolVal(t.ended.Review.Debt), nil },
	}))
}

// A review is a review stage that has to run.
type review struct {
	*caller
	args             reviewArgs
	subject          *subject
	allowsSameFamily bool
}

func runReview(t *task, args reviewArgs) {
	e := t.engine
	t.claim.reads = args.Covers
	t.joinSession(args.Session)
	if isOfTextsAlone(t, args) {
		t.claim.reads = []string{}
	}
	if t.replay() {
		return
	}
	c, err := newCaller(t, args.modelArgs)
	if err != nil {
		t.fail(failureOf(err))
		return
	}
	r := &review{caller: c, args: args}
	r.allowsSameFamily = policy.AllowsSameFamily(args.SameFamily, e.program.SameFamily, e.history.Settings.AllowSameFamily)
	c.call.Output = kind.Verdict
	c.accept = r.resultOf
	t.admit(r.resume)
}

// resume takes up a verdict that was given just before a kill, on the tree that it was about.
func (r *review) resume() *wait {
	t := r.task
	if in := t.instance(); t.resumed && in.UnusedReply() != nil {
		t.before = observation{tree: in.Before, seq: in.BeforeSeq}
		if !r.chooseRoutes() {
			return nil
		}
	}
	return r.useRecordedReply(r.prepare)
}

// prepare runs once no writer is left in the review's way.
func (r *review) prepare() *wait {
	t := r.task
	e := t.engine
	if w := t.awaitPreflight(); w != nil {
		return w
	}
	_, resolved := e.history.Revisions[r.args.Since]
	if r.args.Since == "" || len(t.claim.reads) == 0 || resolved {
		return t.onFreshTree(r.begin)
	}
	orderRepeatable(t, &effect.Resolve{Revisions: []string{r.args.Since}}, func(result effect.ResolveResult) {
		if revision := result.Revisions[0]; revision.Tree == "" {
			t.fail(&run.Failure{Reason: run.BadValue, Detail: revision.Problem})
			return
		}
		e.record(history.Fact{Resolved: &history.Resolved{Revisions: result.Revisions}})
		t.await(r.prepare)
	})
	return nil
}

func (r *review) begin() *wait {
	if !r.chooseRoutes() {
		return nil
	}
	r.task.next = r.next
	return r.callNow()
}

// chooseRoutes fixes the subject, and chooses the routes by who in fact wrote
// it. If there is none, it fails the stage and reports false.
func (r *review) chooseRoutes() bool {
	t := r.task
	r.subject = subjectOf(t, r.args, r.call.Attach)
	r.call.Subject = &r.subject.Subject

	authors := r.subject.authors
	independent, lastResorts := policy.Reviewers(r.named, t.everyRoute(), provenance.ModelOf, authors, r.allowsSameFamily)
	if len(r.named) == 0 {
		reserves := t.reserveRoutes(slices.Concat(independent, lastResorts))
		more, moreResorts := policy.Reviewers(nil, reserves, provenance.ModelOf, authors, r.allowsSameFamily)
		independent = append(independent, more...)
		lastResorts = append(lastResorts, moreResorts...)
	}
	switch {
	case len(r.named) > 0 && len(independent)+len(lastResorts) == 0:
		t.fail(run.Failf(run.SameFamilyQE,
			"each of its routes shares a family with an author: %s%s", shortList(authors.Families),
			unknownFamilyHint(authors.With(modelsOf(r.named)))))
		return false
	case len(r.named) == 0 && len(authors.Families) > 0:
		r.noRoute = "no reviewer is open outside the authors' families, " + shortList(authors.Families) +
			unknownFamilyHint(authors)
		r.sameFamilyRefused = !r.allowsSameFamily
	}
	r.policy.Candidates = nil
	r.policy.Add(independent)
	r.policy.AddLastResorts(lastResorts)
	for _, candidate := range r.policy.Candidates {
		model := provenance.ModelOf(candidate.Route)
		candidate.MayBeAuthor = authors.Include(model) || authors.MayInclude(model)
	}
	r.noteFamilies()
	return true
}

func modelsOf(routes []ir.Route) (models policy.Authors) {
	for _, route := range routes {
		models = models.With(provenance.ModelOf(route))
	}
	return models
}

// unknownFamilyHint returns the end of a message about models, if one of them is of unknown family.
func unknownFamilyHint(models policy.Authors) string {
	if !models.HasUnknown() {
		return ""
	}
	return " (a model of unknown family counts as of every family; name a known model, or list it in the backend's `families`)"
}

func (r *review) resultOf(answer reply) (history.Ended, *run.Failure) {
	s := r.subject
	owes := s.authors.Include(answer.model)
	if owes && !r.allowsSameFamily {
		return history.Ended{}, run.Failf(run.SameFamilyQE,
			"the model that answered, %s, is of an author's family: %s%s", cmp.Or(answer.Reply.Model, "which gave no name"),
			shortList(s.authors.Families), unknownFamilyHint(s.authors.With(answer.model)))
	}
	v := parseVerdict(answer.Reply.Text)
	ended := history.Ended{State: history.No, Tree: s.tree, Review: &history.Review{
		Grade: v.grade, From: s.From, Since: s.Since, Covers: s.Covers, Authors: s.authors.Families, Debt: owes,
		MaybeOwnWork: !owes && s.authors.MayInclude(answer.model),
		Shown:        s.shown, Hidden: answer.Hidden,
	}}
	if owes {
		patches := slices.DeleteFunc(slices.Clone(r.call.Attach), func(a effect.Attachment) bool { return a.Patch == nil })
		ended.Review.Asked = &history.Asked{
			Prompt: r.call.Prompt, MinGrade: r.args.MinGrade, Texts: slices.Concat(s.Texts, patches),
		}
	}
	if v.passes(r.args.MinGrade) {
		ended.State = history.OK
	}
	return ended, nil
}

// A verdict is a reviewer's reply.
type verdict struct {
	value cty.Value
	grade string
}

// parseVerdict reads a reply that is known to fit kind.Verdict.
func parseVerdict(text string) verdict {
	v, _ := values.Decode(kind.Verdict, []byte(text))
	return verdict{value: v, grade: v.GetAttr(kind.FieldGrade).AsString()}
}

func verdictField(name string) func(*task) (cty.Value, error) {
	return func(t *task) (cty.Value, error) { return parseVerdict(t.ended.Text).value.GetAttr(name), nil }
}

func (v verdict) findings() []cty.Value { return v.value.GetAttr(kind.FieldFindings).AsValueSlice() }

func (v verdict) passes(minGrade string) bool {
	blocks := func(f cty.Value) bool { return f.GetAttr("severity").AsString() == "blocker" }
	return v.grade <= minGrade && !slices.ContainsFunc(v.findings(), blocks)
}

func (v verdict) report() string {
	lines := []string{fmt.Sprintf("Grade %s: %s", v.grade, v.value.GetAttr(kind.FieldSummary).AsString())}
	for _, f := range v.findings() {
		line := fmt.Sprintf("- [%s] %s", f.GetAttr("severity").AsString(), f.GetAttr("title").AsString())
		if place := f.GetAttr("file").AsString(); place != "" {
			if n := asFloat(f.GetAttr("line")); n > 0 {
				place += fmt.Sprintf(":%.0f", n)
			}
			line += " (" + place + ")"
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}
