package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/internal/values"
	"dzplan/runtime/internal/history"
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

func runReview(t *task, args reviewArgs) {
	t.claim.reads = args.Covers
	subject := subjectOf(t, args)
	t.subject = subject.seq
	if t.replay() {
		return
	}
	c, err := newCaller(t, args.modelArgs)
	if err != nil {
		t.fail(failureOf(err))
		return
	}
	c.call.Output = kind.Verdict
	c.call.Subject = &subject.Subject
	// Authors are counted only once no writer is left in the review's way.
	t.admit(func() *wait {
		chooseReviewers(c, args, authorsOf(t, args, subject))
		return nil
	})
}

// chooseReviewers gives the caller its routes, by who in fact wrote.
func chooseReviewers(c *caller, args reviewArgs, authors []string) {
	t := c.task
	e := t.engine
	allowsSameFamily := args.SameFamily == "debt" || e.program.SameFamily == "debt" || e.history.Settings.AllowSameFamily
	wrote := func(r ir.Route) bool { return intersects(r.Families(), authors) }
	candidates := c.named
	if len(c.named) == 0 {
		candidates = t.everyRoute()
		if len(authors) > 0 {
			c.noRoute = "no reviewer is open outside the authors' families, " + shortList(authors)
		}
	}
	c.policy.Add(slices.DeleteFunc(slices.Clone(candidates), wrote))
	switch {
	case allowsSameFamily:
		if len(c.named) > 0 {
			candidates = slices.Concat(c.named, t.everyRoute())
		}
		c.policy.AddLastResorts(slices.DeleteFunc(candidates, func(r ir.Route) bool { return !wrote(r) }))
	case len(c.named) > 0 && len(c.policy.Candidates) == 0:
		t.fail(run.Failf(run.SameFamilyQE, "each of its routes shares a family with an author: %s", shortList(authors)))
		return
	}
	c.noteFamilies()

	c.accept = func(r reply) (history.Ended, *run.Failure) {
		owes := intersects(r.families, authors)
		if owes && !allowsSameFamily {
			return history.Ended{}, run.Failf(run.SameFamilyQE,
				"the model that answered, %s, is of an author's family: %s", r.Reply.Model, shortList(authors))
		}
		v := parseVerdict(r.Reply.Text)
		subject := c.call.Subject
		ended := history.Ended{State: history.No, Tree: cmp.Or(r.Before, r.Tree), Review: &history.Review{
			Grade: v.grade, From: subject.From, Since: subject.Since, Covers: subject.Covers, Authors: authors, Debt: owes,
		}}
		if owes {
			ended.Review.Asked = &history.Asked{Prompt: c.call.Prompt, MinGrade: args.MinGrade, Texts: subject.Texts}
		}
		if v.passes(args.MinGrade) {
			ended.State = history.OK
		}
		return ended, nil
	}
	t.await(c.next)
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
