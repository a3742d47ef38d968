package facts

import (
	"slices"

	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/internal/policy"
	"dzplan/internal/vendors"
	"dzplan/lint/internal/logic"
)

// Routing says which models an agent or review may call.
type Routing struct {
	Named     []ir.Route // by its `model` or an override
	Automatic bool       // some instance names none, so the run chooses
	Chosen    bool       // its `model` is one of several values, and Named has the routes of them all
	Unknown   bool       // its `model` has no value yet
	Err       error      // why its `model` names no route

	All []ir.Route // Named, then every backend if it is Automatic
}

// Routing returns the stage's routes. It is empty for one that calls no model.
func (n *Node) Routing() *Routing {
	if n.routing != nil {
		return n.routing
	}
	r := &Routing{}
	g := n.Scope.Graph
	n.routing = r
	if !n.Traits.CallsModel {
		return r
	}
	if n.AwaitsPlan() {
		n.addRouteLimits(r)
		return r
	}
	// An override of one round, or of one folded item, leaves the others as they were.
	replaced := false
	for _, o := range slices.Backward(g.binding.Models) {
		if address := n.Address(); !replaced && o.Stage.Match(address, n.QualifiedName()) {
			_ = r.add(g.Program, o.Routes) // Check reports a bad override separately
			replaced = namesEveryInstance(o.Stage, address)
		}
	}
	if !replaced && !g.GaveUp() {
		value, err := n.Scope.Eval(n.Attrs[kind.AttrModel])
		r.Err = err
		if err == nil {
			texts, known := Strings(value)
			r.Automatic = known && len(texts) == 0
			if !known {
				c := possibleRoutes(Source{n.Attrs[kind.AttrModel], n.Scope})
				if !c.unknown {
					texts = c.texts
				}
				r.Chosen = !c.unknown
				r.Unknown = c.unknown
				r.Automatic = c.mayBeNone && !c.unknown
			}
			r.Err = r.add(g.Program, g.affordRoutes(texts))
		}
	}
	r.All = slices.Clip(r.Named)
	if r.Automatic {
		r.All = append(r.All, g.EveryRoute(n)...)
	}
	return r
}

// UnknownFamily returns the first of the routes whose model may be of any family.
func (r *Routing) UnknownFamily() (ir.Route, bool) {
	for _, route := range r.All {
		if route.Family == vendors.UnknownFamily {
			return route, true
		}
	}
	return ir.Route{}, false
}

// EveryRoute returns a route to each backend that could do a stage's work.
func (g *Graph) EveryRoute(n *Node) []ir.Route {
	writes, _ := Strings(n.Attr(kind.AttrWrites))
	features := n.Features()
	return slices.DeleteFunc(g.Program.EveryRoute(len(writes) > 0), func(route ir.Route) bool {
		return len(policy.Lacking(g.Program.Backend(route.Backend).Protocol, features)) > 0
	})
}

// Features returns what a stage that calls a model needs of its backend.
func (n *Node) Features() []vendors.Feature {
	return policy.FeaturesAsked(n.Traits, func(name string) cty.Value {
		if n.Attrs[name] == nil {
			return cty.NilVal
		}
		return n.Attr(name)
	})
}

func (r *Routing) add(program *ir.Program, texts []string) error {
	var first error
	for _, text := range texts {
		if route, err := program.Route(text); err == nil {
			r.Named = append(r.Named, route)
		} else if first == nil {
			first = err
		}
	}
	return first
}

// namesEveryInstance reports whether a pattern that matches an address covers all its
// instances: it selects no round or item that the address leaves open.
func namesEveryInstance(pattern ir.Pattern, address ir.Address) bool {
	asked, _ := ir.Address(pattern).Segments()
	actual, _ := address.Segments()
	return !slices.ContainsFunc(asked, func(s ir.Segment) bool { return s.HasKey && !slices.Contains(actual, s) })
}

// ModelOf returns the model that a route leads to, as an author. It leaves out
// an unknown family, so that conflicts are certain; see [Routing.UnknownFamily].
func (g *Graph) ModelOf(route ir.Route) policy.Authors {
	return memo(g.models, route, policy.Authors{}, func() policy.Authors {
		return policy.Model(route.Families(), route.Model).Known()
	})
}

// SameFamily reports whether two routes lead to one family or one model.
func (g *Graph) SameFamily(a, b ir.Route) bool {
	return memo(g.sameFamily, [2]ir.Route{a, b}, false, func() bool { return g.ModelOf(a).Include(g.ModelOf(b)) })
}

// RoutesLike returns those of routes that share a family with another route.
func (g *Graph) RoutesLike(routes []ir.Route, other ir.Route) []ir.Route {
	return slices.DeleteFunc(slices.Clone(routes), func(route ir.Route) bool { return !g.SameFamily(route, other) })
}

// AgentsLike returns the agents that may share a family with a route.
func (g *Graph) AgentsLike(route ir.Route) Set {
	return memo(g.agents, route, nil, func() Set {
		return g.Root.Select(func(n *Node) bool {
			return n.Traits.Authors() && len(g.RoutesLike(n.Routing().All, route)) > 0
		})
	})
}

// AnsweredBy holds where n's answer came by one of the routes. It excludes the stage's other
// routes, and agrees with the conditions that read the stage's `family`.
func (r *Reasoner) AnsweredBy(n *Node, routes ...ir.Route) logic.Formula {
	ref := &ir.Expr{Op: ir.OpStage, Name: n.Name, Field: kind.FieldFamily}
	if !n.Scope.IsTop() {
		ref.Scope = n.Scope.Owner.Name
	}
	family := r.symbolOf(Source{ref, n.Scope})
	taken := r.opaque("route", nil, family)
	isText := func(s *symbol, text string) logic.Formula { return r.equal(s, r.constant(cty.StringVal(text))) }
	var cases []logic.Formula
	for _, route := range routes {
		// The field has the backend's spelling, or the table's if the reply names its model.
		spellings := []logic.Formula{isText(family, route.Family)}
		if route.Family == vendors.UnknownFamily { // the agent may name a model of any family
			spellings = append(spellings, logic.True)
		}
		for _, name := range r.graph.ModelOf(route).Families {
			spellings = append(spellings, isText(family, name))
		}
		cases = append(cases, r.And(isText(taken, route.String()), r.Or(spellings...)))
	}
	return r.Or(cases...)
}

// DependsOnRouteOf reports whether n's `when`, or a container's, tests who answered
// another stage in a way that [Reasoner.AnsweredBy] cannot express.
func (r *Reasoner) DependsOnRouteOf(n, other *Node) bool {
	isField := func(s *symbol, name string) bool { return s.node == other && s.origin.Expr.Field == name }
	isFamily := func(s *symbol) bool { return isField(s, kind.FieldFamily) }
	for ; n != nil; n = n.Scope.Owner {
		for s := range r.symbolOf(Source{n.Attrs[kind.AttrWhen], n.Scope}).walk(nil) {
			if isField(s, kind.FieldModel) || s.shape == opaque && slices.ContainsFunc(s.parts, isFamily) {
				return true
			}
		}
	}
	return false
}
