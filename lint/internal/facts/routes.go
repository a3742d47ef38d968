package facts

import (
	"slices"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
)

// Routing says which models an agent or review may call.
type Routing struct {
	Named     []ir.Route // by its `model` or an override
	Automatic bool       // some instance names none, so the run chooses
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
	// An override of one round, or of one folded item, leaves the others as they were.
	replaced := false
	for _, o := range slices.Backward(g.binding.Models) {
		if address := n.Address(); !replaced && o.Stage.Match(address, n.QualifiedName()) {
			_ = r.add(g.Program, o.Routes) // Check reports a bad override separately
			replaced = namesEveryInstance(o.Stage, address)
		}
	}
	if !replaced {
		value, err := n.Scope.Eval(n.Attrs[kind.AttrModel])
		r.Err = err
		if err == nil {
			texts, known := Strings(value)
			r.Unknown = !known
			r.Automatic = known && len(texts) == 0
			r.Err = r.add(g.Program, texts)
		}
	}
	r.All = slices.Clip(r.Named)
	if r.Automatic {
		r.All = append(r.All, g.EveryRoute(n)...)
	}
	return r
}

// EveryRoute returns a route to each backend that could do a stage's work.
func (g *Graph) EveryRoute(n *Node) []ir.Route {
	writes, _ := Strings(n.Attr(kind.AttrWrites))
	return g.Program.EveryRoute(len(writes) > 0)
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

// Families returns the model families of the routes, sorted.
func Families(routes []ir.Route) []string {
	var families []string
	for _, r := range routes {
		families = append(families, r.Families()...)
	}
	slices.Sort(families)
	return slices.Compact(families)
}

// RouteOf returns the first route that counts as the family.
func (r *Routing) RouteOf(family string) (ir.Route, bool) {
	i := slices.IndexFunc(r.All, func(route ir.Route) bool { return slices.Contains(route.Families(), family) })
	if i < 0 {
		return ir.Route{}, false
	}
	return r.All[i], true
}

// Agents returns the agents that have a route of the family.
func (g *Graph) Agents(family string) Set {
	set, ok := g.agents[family]
	if !ok {
		set = g.Root.Select(func(n *Node) bool {
			_, has := n.Routing().RouteOf(family)
			return has && n.Traits.Authors()
		})
		g.agents[family] = set
	}
	return set
}
