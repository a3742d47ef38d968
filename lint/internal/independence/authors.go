package independence

// This file finds a review's authors. The direct ones are the agents that [facts.Reasoner.Authors]
// yields. The indirect ones wrote a value that reaches the subject, by the rules of
// [policy.SourceOf], or a file that a command in the subject rewrites.

import (
	"fmt"
	"iter"
	"slices"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/internal/policy"
	"dzplan/lint/internal/facts"
	"dzplan/lint/internal/logic"
	"dzplan/lint/internal/origin"
)

// directConflicts yields the conflicts of a route with the review's `authors` and direct authors.
func (a *Analysis) directConflicts(review *facts.Node, route ir.Route) iter.Seq[Conflict] {
	return func(yield func(Conflict) bool) {
		if a.DeclaredFamily(review, route) != "" && !yield(Conflict{Route: route, When: logic.True}) {
			return
		}
		for author := range a.r.Authors(review, a.graph.AgentsLike(route)) {
			for _, theirs := range a.graph.RoutesLike(author.Agent.Routing().All, route) {
				if !yield(a.ConflictWith(route, author, theirs)) {
					return
				}
			}
		}
	}
}

// allConflicts is directConflicts, followed by the conflicts with indirect authors.
func (a *Analysis) allConflicts(review *facts.Node, route ir.Route) iter.Seq[Conflict] {
	return func(yield func(Conflict) bool) {
		for c := range a.directConflicts(review, route) {
			if !yield(c) {
				return
			}
		}
		agents := a.graph.AgentsLike(route)
		if len(agents) == 0 {
			return
		}
		indirect := a.subjectSources(review).with(a.commandSources(review, a.carriersOf(route)))
		for agent := range a.graph.LatestFirst(indirect.agents.Intersect(agents)) {
			author := facts.Author{Agent: agent, Later: review.After().Has(agent), Within: a.graph.Root}
			if !a.r.MayBothRun(review, agent, author.Within) {
				continue
			}
			for _, theirs := range a.graph.RoutesLike(agent.Routing().All, route) {
				c := a.ConflictWith(route, author, theirs)
				c.Indirect = true
				if !yield(c) {
					return
				}
			}
		}
	}
}

// sureConflict returns a conflict that keeps the review from a route in every run.
func (a *Analysis) sureConflict(review *facts.Node, route ir.Route) (Conflict, bool) {
	if a.DeclaredFamily(review, route) != "" {
		return Conflict{Route: route}, true
	}
	isSure := func(agent *facts.Node) bool {
		routes := agent.Routing().All
		return len(routes) > 0 && a.commonTo(routes).Include(a.graph.ModelOf(route))
	}
	for author := range a.r.Authors(review, a.graph.AgentsLike(route)) {
		if isSure(author.Agent) && a.r.IsSureAuthor(review, author) {
			return Conflict{Route: route, Author: author, Theirs: author.Agent.Routing().All[0]}, true
		}
	}
	for _, agent := range a.sureTextAuthors(review) {
		if isSure(agent) {
			author := facts.Author{Agent: agent}
			return Conflict{Route: route, Author: author, Theirs: agent.Routing().All[0], Indirect: true}, true
		}
	}
	return Conflict{}, false
}

func (a *Analysis) isAlwaysLike(agent *facts.Node, route ir.Route) bool {
	routes := agent.Routing().All
	return len(a.graph.RoutesLike(routes, route)) == len(routes)
}

// Avoids reports whether the run keeps a review from an agent's family, because it is an author.
func (a *Analysis) Avoids(review, agent *facts.Node) bool {
	if !review.Traits.Reviews() || !agent.Traits.Authors() || agent.AwaitsPlan() || a.AllowsSameFamily(review) {
		return false
	}
	for range a.r.Authors(review, agent.Whole()) {
		return true
	}
	return slices.Contains(a.sureTextAuthors(review), agent)
}

// sureTextAuthors returns the agents whose replies are in the review's `subject` in every run.
func (a *Analysis) sureTextAuthors(review *facts.Node) []*facts.Node {
	agents, ok := a.sureTexts[review]
	if ok {
		return agents
	}
	tracer := origin.NewTracer(a.r, origin.Always, a.r.Reach(review))
	for queue := readsOf(tracer, review, kind.AttrSubject); len(queue) > 0; queue = queue[1:] {
		n := queue[0].Stage
		source := policy.SourceOf(n.Traits, queue[0].Field)
		switch {
		case !a.r.AlwaysPassesBefore(n, review):
		case source == policy.Reply:
			agents = append(agents, n)
		case source == policy.CommandInput:
			queue = append(queue, readsOf(tracer, n, policy.CommandInputs...)...)
		}
	}
	a.sureTexts[review] = agents
	return agents
}

func readsOf(tracer *origin.Tracer, n *facts.Node, attrs ...string) []origin.Read {
	var reads []origin.Read
	for _, attr := range attrs {
		reads = append(reads, tracer.Reads(facts.Source{Expr: n.Attrs[attr], Scope: n.Scope})...)
	}
	return reads
}

// sources are where a value's authors may come from.
type sources struct {
	agents facts.Set
	brain  bool // earlier runs may have taught it
}

func (s sources) with(t sources) sources {
	return sources{s.agents.Union(t.agents), s.brain || t.brain}
}

// A collector gathers sources, following each stage once.
type collector struct {
	*Analysis
	sources
	seen  map[*facts.Node]bool
	queue []*facts.Node // stages whose inputs are still to be followed
}

func (a *Analysis) newCollector() *collector {
	return &collector{Analysis: a, seen: map[*facts.Node]bool{}}
}

func (c *collector) addRead(read origin.Read) {
	n := read.Stage
	switch policy.SourceOf(n.Traits, read.Field) {
	case policy.Reply, policy.CommandInput:
		c.addStage(n)
	case policy.PatchFiles:
		c.addStages(c.r.PatchWriters(n))
	case policy.Diff:
		c.addStages(c.r.DiffWriters(n))
	case policy.Lessons:
		c.brain = true
		c.addStages(c.graph.Root.Select(func(t *facts.Node) bool { return t.Traits.WritesBrain }).Minus(n.After()))
	case policy.Nobody, policy.ReviewReply, policy.Body:
		// A review's reply has only possible authors, which exclude no route.
	}
}

func (c *collector) addStages(stages facts.Set) {
	for n := range c.graph.InOrder(stages) {
		c.addStage(n)
	}
}

func (c *collector) addStage(n *facts.Node) {
	switch {
	case c.seen[n]:
	case n.Traits.Authors():
		c.agents = c.agents.Union(n.Whole())
	case n.Traits.CarriesAuthors(), n.Traits.WritesBrain:
		c.queue = append(c.queue, n)
	}
	c.seen[n] = true
}

// finish follows the inputs of the stages that were added.
func (c *collector) finish() sources {
	tracer := origin.NewTracer(c.r, origin.Possibly, logic.True)
	for ; len(c.queue) > 0; c.queue = c.queue[1:] {
		n := c.queue[0]
		if known, ok := c.inputs[n]; ok {
			c.sources = c.with(known)
			continue
		}
		attrs := policy.CommandInputs
		if n.Traits.WritesBrain {
			attrs = []string{kind.AttrLessons}
		}
		for _, read := range readsOf(tracer, n, attrs...) {
			c.addRead(read)
		}
	}
	return c.sources
}

// inputsOf returns the sources of what a command is given.
func (a *Analysis) inputsOf(command *facts.Node) sources {
	if _, ok := a.inputs[command]; !ok {
		c := a.newCollector()
		c.addStage(command)
		a.inputs[command] = c.finish()
	}
	return a.inputs[command]
}

// carriersOf returns the commands that may pass on the work of a route's family. Those are the
// ones that may be given it, and the ones that may rewrite a file.
func (a *Analysis) carriersOf(route ir.Route) facts.Set {
	if _, ok := a.carriers[route]; !ok {
		agents := a.graph.AgentsLike(route)
		anyWrites := slices.ContainsFunc(slices.Collect(a.graph.InOrder(agents)), func(n *facts.Node) bool {
			return !a.r.Writes(n).None()
		})
		a.carriers[route] = a.graph.Root.Select(func(n *facts.Node) bool {
			return n.Traits.CarriesAuthors() &&
				(len(a.inputsOf(n).agents.Intersect(agents)) > 0 || anyWrites && !a.r.Writes(n).None())
		})
	}
	return a.carriers[route]
}

// subjectSources returns the sources of a review's `subject`, of its attached patches,
// and of the branches that the stages in its `of` make.
func (a *Analysis) subjectSources(review *facts.Node) sources {
	if known, ok := a.subjects[review]; ok {
		return known
	}
	trace := func(attr string) []origin.Read {
		return readsOf(origin.NewTracer(a.r, origin.Possibly, a.r.Reach(review)), review, attr)
	}
	c := a.newCollector()
	for _, read := range trace(kind.AttrSubject) {
		c.addRead(read)
	}
	for _, read := range trace(kind.AttrAttach) {
		if read.Field == kind.FieldPatch { // an attached text is only context
			c.addRead(read)
		}
	}
	for _, named := range review.Of() {
		for n := range a.graph.InOrder(named.Whole()) {
			if n.Traits.AppliesPatches && !n.WritesPatches() {
				c.addStages(a.r.PatchWriters(n))
			}
		}
	}
	a.subjects[review] = c.finish()
	return a.subjects[review]
}

// commandSources returns the sources of what some commands print or write for a review.
func (a *Analysis) commandSources(review *facts.Node, commands facts.Set) sources {
	c := a.newCollector()
	for found := range a.r.Authors(review, commands) {
		command := found.Agent
		c.addStage(command)
		// Without `of`, the earlier writers are direct authors already.
		if len(review.Stage.Of) > 0 && a.r.Writes(command).MayOverlap(review.Covers()) {
			c.addStages(a.r.EarlierWriters(command))
		}
	}
	return c.finish()
}

// unknownAuthors says why a review may have authors that lint cannot list, or returns "".
func (a *Analysis) unknownAuthors(review *facts.Node) string {
	if review.Routing().Unknown || !review.Attr(kind.AttrAuthors).IsWhollyKnown() {
		return "its routes or authors are not known yet"
	}
	if declared, _ := facts.Strings(review.Attr(kind.AttrAuthors)); policy.WrittenBy(declared...).HasUnknown() {
		return "its `authors` names a model that may be of any family"
	}
	for call := range a.graph.InOrder(a.graph.Root.Select((*facts.Node).AwaitsPlan)) {
		return fmt.Sprintf("only the run can tell what the plan of %s writes, and whether its planner is an author", call)
	}
	indirect := a.subjectSources(review).with(a.commandSources(review, a.commands))
	if indirect.brain {
		return "its subject has lessons from the brain, which any family may have taught"
	}
	unknown := a.graph.Root.Select(func(n *facts.Node) bool { return n.Traits.Authors() && n.Routing().Unknown })
	authors := indirect.agents.Intersect(unknown)
	for author := range a.r.Authors(review, unknown) {
		authors = authors.Union(author.Agent.Whole())
	}
	for agent := range a.graph.InOrder(authors) {
		return fmt.Sprintf("the route of %s is not known yet", agent)
	}
	covers := review.Covers()
	for _, route := range review.Routing().All {
		for agent := range a.graph.InOrder(a.graph.AgentsLike(route).Minus(review.After())) {
			writes := a.r.Writes(agent)
			if !writes.None() && !covers.None() && (writes.Unknown || covers.Unknown) {
				return fmt.Sprintf("only the run can tell whether %s writes what it covers", agent)
			}
		}
	}
	return ""
}
