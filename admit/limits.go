package admit

import (
	"path"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/glob"
	"dzplan/internal/kind"
	"dzplan/internal/values"
	"dzplan/lang/diag"
	"dzplan/lang/types"
	"dzplan/lint"
	"dzplan/runtime/run"
)

// A stageChecker checks what each stage writes and runs, in each fanout item that is known.
type stageChecker struct {
	limits   run.PlanLimits
	reserved []string // names
	compared globCounter
	diags    diag.List
	tooLarge bool // to check any further
}

// checkStages also reports whether the plan is small enough to lint.
func checkStages(plan *ir.Plan, proposal run.Proposal) (diags diag.List, canLint bool) {
	c := &stageChecker{
		limits: proposal.Limits, reserved: reservedNames(proposal.Program),
		compared: globCounter{lists: [][]string{proposal.Limits.Writes}, costs: map[[2]string]int{}},
	}
	c.block(&scope{block: plan.Body})
	return c.diags, !c.tooLarge
}

// reservedNames returns the names by which invariants select. Lint
// has proved them on the assumption that no generated stage has such a name.
func reservedNames(program *ir.Program) []string {
	invariants := slices.Concat(program.Invariants, program.Plan.Invariants)
	program.Plan.Body.Walk(func(s *ir.Stage) {
		if s.Callee != nil {
			invariants = append(invariants, s.Callee.Invariants...)
		}
	})
	var names []string
	for _, inv := range invariants {
		for _, test := range slices.Concat(inv.Subject.Tests, inv.Object.Tests) {
			if test.Key == "name" {
				names = append(names, test.Value[strings.LastIndexByte(test.Value, '.')+1:])
			}
		}
	}
	return names
}

func (c *stageChecker) report(d diag.Diagnostic) {
	if !slices.ContainsFunc(c.diags, func(other diag.Diagnostic) bool { return other.Range == d.Range }) {
		c.diags = append(c.diags, d)
	}
}

func (c *stageChecker) block(in *scope) {
	for _, s := range in.block.Stages {
		if c.tooLarge {
			return
		}
		c.stage(in, s)
		if s.Body != nil {
			for _, body := range c.bodies(in, s) {
				c.block(body)
			}
		}
	}
}

// bodies returns a scope for each item of a fanout that is known, and otherwise one.
func (c *stageChecker) bodies(in *scope, s *ir.Stage) []*scope {
	over := in.value(s.Attrs[kind.AttrOver])
	if !over.IsKnown() || over.IsNull() || !over.CanIterateElements() {
		return []*scope{{outer: in, name: s.Name, block: s.Body, key: cty.DynamicVal, item: cty.DynamicVal}}
	}
	if most := in.value(s.Attrs[kind.AttrMaxItems]); most.IsKnown() && !most.IsNull() && most.LessThan(over.Length()).True() {
		c.report(problem(s.Range, "%s.%s has more items than its `max_items`", s.Kind, s.Name).WithFix("raise `max_items`"))
		c.tooLarge = true
		return nil
	}
	var bodies []*scope
	for key, item := range over.Elements() {
		bodies = append(bodies, &scope{outer: in, name: s.Name, block: s.Body, key: key, item: item})
	}
	return bodies
}

func (c *stageChecker) stage(in *scope, s *ir.Stage) {
	if slices.Contains(c.reserved, s.Name) {
		c.report(problem(s.Range, "an invariant uses the name %q", s.Name).WithFix("rename the stage"))
	}
	if e := s.Attrs[kind.AttrCommand]; e != nil {
		command, known := c.texts(in, e, kind.AttrCommand)
		if known && !slices.ContainsFunc(c.limits.Commands, func(allowed []string) bool { return slices.Equal(allowed, command) }) {
			c.report(problem(e.Range, "the command %s is not allowed", values.QuoteList(command)).
				WithFix("%s", choiceFix(c.limits.Commands, values.QuoteList)))
		}
	}
	if e := s.Attrs[kind.AttrPath]; e != nil {
		name, known := c.texts(in, &ir.Expr{Op: ir.OpTuple, Args: []*ir.Expr{e}, Range: e.Range}, kind.AttrPath)
		if known && c.canCompare([]string{glob.Literal(name[0])}) && !glob.Match(c.limits.Writes, path.Clean(name[0])) {
			c.report(problem(e.Range, "the path %q is not allowed", name[0]).WithFix("%s", writesFix(c.limits)))
		}
	}
	for _, attr := range kind.Lookup(s.Kind).Attrs {
		if e := s.Attrs[attr.Name]; e != nil && attr.Form == kind.Globs {
			c.globs(in, e, attr.Name)
		}
	}
}

func (c *stageChecker) globs(in *scope, e *ir.Expr, attr string) {
	patterns, known := c.texts(in, e, attr)
	switch {
	case !known || !c.canCompare(patterns):
	case attr == kind.AttrWrites && !glob.Covers(c.limits.Writes, patterns):
		c.report(problem(e.Range, "the writes %s are not allowed", values.QuoteList(patterns)).WithFix("%s", writesFix(c.limits)))
	}
}

// canCompare reports whether lint can afford one more list of globs.
func (c *stageChecker) canCompare(patterns []string) bool {
	if !c.tooLarge && !c.compared.add(patterns) {
		c.tooLarge = true
		c.report(problem(diag.Range{}, "the plan's paths and globs are too many or too complex to compare").
			WithFix("use fewer stages and items, and plain globs such as \"DIR/**\"; a list has at most %d, of %d bytes each",
				maxGlobs, maxGlobLength))
	}
	return !c.tooLarge
}

// texts evaluates a list of strings, and reports one that only the run could tell.
func (c *stageChecker) texts(in *scope, e *ir.Expr, attr string) (texts []string, known bool) {
	v, err := values.Convert(in.value(e), types.List(types.String))
	if err == nil && v.IsNull() {
		return nil, true
	}
	if err != nil || !v.IsWhollyKnown() || slices.ContainsFunc(v.AsValueSlice(), cty.Value.IsNull) {
		c.report(problem(e.Range, "`%s` must be known before the plan runs", attr).
			WithFix("write it out, or take it from a local or from the items of a fanout that are written out"))
		return nil, false
	}
	for _, element := range v.AsValueSlice() {
		texts = append(texts, element.AsString())
	}
	return texts, true
}

// checkReport checks the routes and the worst case that lint has found.
func checkReport(plan *ir.Plan, report *lint.Report, proposal run.Proposal) diag.List {
	var diags diag.List
	allowed := proposal.Limits
	routeFix := choiceFix(allowed.Routes, func(route ir.Route) string { return values.Quote(route.String()) })
	for _, d := range report.Dispatches {
		i := slices.IndexFunc(d.Routes, func(route ir.Route) bool { return !slices.Contains(allowed.Routes, route) })
		switch {
		case d.Automatic:
			diags = append(diags, problem(d.Range, "%s.%s names no model", d.Kind, d.Name).WithFix("%s", routeFix))
		case i >= 0:
			diags = append(diags, problem(d.Range, "the route %q is not allowed", d.Routes[i]).WithFix("%s", routeFix))
		}
	}
	const fix = "lower an `attempts`, which is 3 unless set, a `max` or a `max_items`, or remove a stage"
	if worst := report.Cost.Calls.Max; worst == nil {
		diags = append(diags, problem(plan.Range, "the worst case has no bound").WithFix(fix))
	} else if *worst > int64(allowed.Calls) {
		diags = append(diags, problem(plan.Range, "the worst case is %d calls, but the budget is %d", *worst, allowed.Calls).WithFix(fix))
	}
	if report.NeedsGit && !proposal.InGit {
		diags = append(diags, problem(plan.Range, "the project is not in a git repository").WithFix("do without workspace and apply"))
	}
	return diags
}

func writesFix(allowed run.PlanLimits) string {
	if len(allowed.Writes) == 0 {
		return "this plan may change no file"
	}
	return "stay within " + values.QuoteList(allowed.Writes)
}

// choiceFix offers each of the allowed values, as a plan would write it.
func choiceFix[T any](allowed []T, quote func(T) string) string {
	if len(allowed) == 0 {
		return "none is allowed, so remove the stage"
	}
	var quoted []string
	for _, v := range allowed {
		quoted = append(quoted, quote(v))
	}
	return "use one of these exactly: " + strings.Join(quoted, ", ")
}
