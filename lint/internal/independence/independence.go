// Package independence decides whether a review can be given to a family that wrote none of
// its subject.
//
// The run never gives a review to an author's family without a debt: it passes over such routes,
// and fails if none is left. So lint looks for a run in which none is left. Take
//
//	agent "a"   { model = ["opus", "codex"] }
//	agent "b"   { model = "codex" }
//	review "qe" { of = [agent.a, agent.b], model = ["sonnet", "codex"] }
//
// Each route of the review gets a formula, "an agent of this family ran and is an author". For
// sonnet it is "opus answered a", and for codex it is true because of b. Both can hold where the
// review starts, so the review is refused, with a on opus and b on codex as the counterexample.
// Without b the formulas are "opus answered a" and "codex answered a". They exclude each other,
// so the choice is left to the run.
package independence

import (
	"fmt"
	"iter"
	"slices"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/internal/policy"
	"dzplan/lint/internal/facts"
	"dzplan/lint/internal/logic"
)

// An Analysis answers questions about the reviews of one graph.
type Analysis struct {
	graph           *facts.Graph
	r               *facts.Reasoner
	allowSameFamily bool

	commands  facts.Set
	inputs    map[*facts.Node]sources // of each command and teach
	subjects  map[*facts.Node]sources // of each review, by value
	carriers  map[ir.Route]facts.Set  // the commands that may be given a family's work
	sureTexts map[*facts.Node][]*facts.Node
	left      map[*facts.Node][]ir.Route
}

// New returns the analysis for a run with or without --allow-same-family-qe.
func New(g *facts.Graph, allowSameFamily bool) *Analysis {
	return &Analysis{
		graph: g, r: g.Reasoner(facts.Given), allowSameFamily: allowSameFamily,
		commands: g.Root.Select(func(n *facts.Node) bool { return n.Traits.CarriesAuthors() }),
		inputs:   map[*facts.Node]sources{}, subjects: map[*facts.Node]sources{}, carriers: map[ir.Route]facts.Set{},
		sureTexts: map[*facts.Node][]*facts.Node{}, left: map[*facts.Node][]ir.Route{},
	}
}

// A Conflict is an author that keeps a review from using a route.
type Conflict struct {
	Route ir.Route // the review's

	facts.Author          // Agent is nil if the review's `authors` names the family
	Theirs       ir.Route // the agent's
	Indirect     bool     // the work arrives in a value, or through a command

	When logic.Formula // where it occurs
}

// AllowsSameFamily reports whether a review may fall back on an author's family.
func (a *Analysis) AllowsSameFamily(review *facts.Node) bool {
	return policy.AllowsSameFamily(review.Text(kind.AttrSameFamily), a.graph.Program.SameFamily, a.allowSameFamily)
}

func declaredAuthors(review *facts.Node) policy.Authors {
	families, _ := facts.Strings(review.Attr(kind.AttrAuthors))
	return policy.WrittenBy(families...).Known()
}

// RoutesLeft returns the routes that a review can use without a debt in at least one run.
func (a *Analysis) RoutesLeft(review *facts.Node) []ir.Route {
	left, ok := a.left[review]
	if ok {
		return left
	}
	routes := review.Routing().All
	authors := declaredAuthors(review)
	for _, route := range routes {
		if c, found := a.sureConflict(review, route); found && c.Agent != nil {
			authors = authors.With(a.commonTo(c.Agent.Routing().All))
		}
	}
	left, _ = policy.Reviewers(routes, nil, a.graph.ModelOf, authors, false)
	a.left[review] = left
	return left
}

// commonTo returns what all of the routes count as.
func (a *Analysis) commonTo(routes []ir.Route) policy.Authors {
	keep := func(names, others []string) []string {
		return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !slices.Contains(others, name) })
	}
	common := a.graph.ModelOf(routes[0])
	for _, route := range routes[1:] {
		model := a.graph.ModelOf(route)
		common = policy.Authors{Families: keep(common.Families, model.Families), Models: keep(common.Models, model.Models)}
	}
	return common
}

// Refusal returns a conflict for each of a review's routes if they can all occur in one run,
// and else nil. An author that may only be indirect does not count, and neither does one that
// the run can avoid by choosing the reviewer.
func (a *Analysis) Refusal(review *facts.Node) []Conflict {
	if !a.mustBeIndependent(review) {
		return nil
	}
	if found := a.NoRouteLeft(review, review.Routing().Named, func(route ir.Route) iter.Seq[Conflict] {
		return a.directConflicts(review, route)
	}); found != nil {
		return found
	}
	if len(a.RoutesLeft(review)) > 0 {
		return nil
	}
	var found []Conflict
	for _, route := range review.Routing().All {
		c, _ := a.sureConflict(review, route)
		found = append(found, c)
	}
	return found
}

// Risk is like Refusal, but also counts the agents whose work may arrive indirectly, if they
// have no route of another family. The review then fails whenever that work does arrive.
func (a *Analysis) Risk(review *facts.Node) []Conflict {
	if !a.mustBeIndependent(review) {
		return nil
	}
	return a.NoRouteLeft(review, review.Routing().Named, func(route ir.Route) iter.Seq[Conflict] {
		return func(yield func(Conflict) bool) {
			for c := range a.allConflicts(review, route) {
				if (!c.Indirect || a.isAlwaysLike(c.Agent, route)) && !yield(c) {
					return
				}
			}
		}
	})
}

func (a *Analysis) mustBeIndependent(review *facts.Node) bool {
	return review.Traits.Reviews() && !a.AllowsSameFamily(review) && a.r.Reach(review) != logic.False
}

// maxConflicts limits the authors that are tried for one route. What only a further one would
// show is left to the run.
const maxConflicts = 64

// NoRouteLeft returns one of the conflicts for each route, such that all occur in one run in
// which n starts. It returns nil if there is no such run.
func (a *Analysis) NoRouteLeft(n *facts.Node, routes []ir.Route, conflicts func(ir.Route) iter.Seq[Conflict]) []Conflict {
	r := a.r
	noneLeft := r.Reach(n)
	candidates := make([][]Conflict, len(routes))
	for i, route := range routes {
		excluded := logic.False
		for c := range conflicts(route) {
			if !r.Compatible(r.Reach(n), c.When) || c.Agent != nil && r.DependsOnRouteOf(n, c.Agent) {
				continue
			}
			candidates[i] = append(candidates[i], c)
			excluded = r.Or(excluded, c.When)
			if len(candidates[i]) == maxConflicts {
				break
			}
		}
		noneLeft = r.And(noneLeft, excluded)
		if noneLeft == logic.False {
			return nil
		}
	}
	var found []Conflict
	for _, options := range candidates {
		i := slices.IndexFunc(options, func(c Conflict) bool { return r.Compatible(noneLeft, c.When) })
		if i < 0 {
			return nil
		}
		found = append(found, options[i])
		noneLeft = r.And(noneLeft, options[i].When)
	}
	return found
}

// ConflictWith returns the conflict of a route with another stage that answers by one of its
// routes, in the same run of author.Within.
func (a *Analysis) ConflictWith(route ir.Route, author facts.Author, theirs ir.Route) Conflict {
	n := author.Agent
	answered := a.r.And(a.r.Reach(n), a.r.AnsweredBy(n, theirs))
	when := a.r.InAnyRound(answered, n, author.Within)
	if !author.Later {
		// A stage has one route in each round, so this keeps its routes apart inside a loop too.
		when = a.r.And(when, a.r.AnsweredBy(n, theirs))
	}
	return Conflict{Route: route, Author: author, Theirs: theirs, When: when}
}

// An Outcome is one of lint's three answers.
type Outcome int

// The outcomes.
const (
	Proved    Outcome = iota + 1 // no route of the review shares a family with a possible author
	Refused                      // same-family-qe reports it
	LeftToRun                    // the run decides, by who in fact wrote the subject
)

// An Answer says whether a review is independent of its authors.
type Answer struct {
	Outcome Outcome
	Reason  string // a clause in lower case
}

// Answer returns what lint can tell about a review.
func (a *Analysis) Answer(review *facts.Node) Answer {
	routing := review.Routing()
	if a.r.Reach(review) == logic.False {
		return Answer{Proved, "it never runs"}
	}
	if conflicts := a.Refusal(review); conflicts != nil {
		return Answer{Refused, "no route is left if " + a.describe(conflicts)}
	}
	routes := routing.All
	if a.AllowsSameFamily(review) {
		routes = slices.Concat(routes, a.graph.EveryRoute(review))
	}
	for _, route := range routes {
		for c := range a.allConflicts(review, route) {
			switch {
			case !a.r.Compatible(a.r.Reach(review), c.When) && len(c.Agent.Routing().All) == 1:
				// With several routes, an attempt that failed may have left work of another family.
			case a.AllowsSameFamily(review):
				return Answer{LeftToRun, "the run records a debt if an author's family has to review"}
			case routing.Chosen:
				return Answer{LeftToRun, fmt.Sprintf("the run fails if its `model` comes to %s and %s", route, a.describe([]Conflict{c}))}
			case routing.Automatic:
				return Answer{LeftToRun, "the run picks a family that wrote none of the subject"}
			default:
				return Answer{LeftToRun, fmt.Sprintf("the run does not use %s if %s", route, a.describe([]Conflict{c}))}
			}
		}
	}
	if _, route, found := a.UnknownFamily(review); found {
		return Answer{LeftToRun, fmt.Sprintf("the model of %s may be of any family", route)}
	}
	if why := a.unknownAuthors(review); why != "" {
		return Answer{LeftToRun, why}
	}
	return Answer{Proved, "none of its routes shares a family with a stage that may write its subject"}
}

func (a *Analysis) describe(conflicts []Conflict) string {
	var text string
	for i, c := range conflicts {
		if i > 0 {
			text += ", and "
		}
		if c.Agent == nil {
			text += fmt.Sprintf("its `authors` names the family of %s", c.Route)
		} else {
			text += fmt.Sprintf("%s on %s wrote part of the subject", c.Agent, c.Theirs)
		}
	}
	return text
}

// Shared names what two routes have in common, such as "family openai".
func (a *Analysis) Shared(x, y ir.Route) string {
	common := a.commonTo([]ir.Route{x, y})
	if len(common.Families) > 0 {
		return "family " + common.Families[0]
	}
	return "model " + common.Models[0]
}

// DeclaredFamily returns the family of a route that the review's `authors` names, or "".
func (a *Analysis) DeclaredFamily(review *facts.Node, route ir.Route) string {
	declared := declaredAuthors(review).Families
	for _, family := range a.graph.ModelOf(route).Families {
		if slices.Contains(declared, family) {
			return family
		}
	}
	return ""
}
