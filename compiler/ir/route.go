package ir

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"dzplan/internal/spell"
	"dzplan/internal/vendors"
)

// A Route is a resolved BACKEND[:ID[:EFFORT]].
type Route struct {
	Backend string `json:"backend"`
	Model   string `json:"model,omitempty"`
	Effort  string `json:"effort,omitempty"`
	Family  string `json:"family"` // the backend's, or the model's if that is "by-model"
}

// An Override is one --model flag. Of several that match a stage, the last wins.
type Override struct {
	Stage  Pattern  `json:"stage"`
	Routes []string `json:"routes"`
}

var efforts = []string{"none", "minimal", "low", "medium", "high", "xhigh", "max"}

// Route resolves a route as written in a plan or on the command line.
func (p *Program) Route(text string) (Route, error) {
	parts := strings.Split(text, ":")
	if slices.ContainsFunc(parts, malformedRoutePart) {
		return Route{}, fmt.Errorf("%q is not a route; write BACKEND[:ID[:EFFORT]], such as codex:gpt-5.6:high", text)
	}
	b := p.Backend(parts[0])
	if b != nil {
		parts = parts[1:]
	} else if implied, ok := vendors.BackendOfModel(parts[0]); ok {
		b = p.Backend(implied.Name)
	}
	if b == nil {
		return Route{}, p.unknownBackend(parts[0])
	}
	effort := ""
	if last := len(parts) - 1; last >= 0 && slices.Contains(efforts, parts[last]) {
		effort = parts[last]
		parts = parts[:last]
	}
	r := b.Route(strings.Join(parts, ":"))
	r.Effort = effort
	return r, nil
}

// Route returns the route to one of the backend's models, or to its default model for "".
func (b *Backend) Route(model string) Route {
	r := Route{Backend: b.Name, Model: cmp.Or(model, b.Model), Family: b.Family}
	if b.Family == vendors.ByModel {
		r.Family = vendors.FamilyByModel(r.Model, b.Families)
	}
	return r
}

func malformedRoutePart(part string) bool {
	invisible := func(r rune) bool { return !unicode.IsGraphic(r) || unicode.IsSpace(r) }
	// A leading dash would reach a CLI as a flag.
	return part == "" || part[0] == '-' || strings.ContainsFunc(part, invisible)
}

// RouteHeads returns the words that are a route by themselves: the short names
// of models, and the backends.
func (p *Program) RouteHeads() []string {
	var heads []string
	for _, b := range vendors.Backends() {
		heads = append(heads, b.ModelAliases...)
	}
	for _, b := range p.AllBackends() {
		heads = append(heads, b.Name)
	}
	return heads
}

// Efforts returns the words that may end a route, lowest first.
func Efforts() []string { return slices.Clone(efforts) }

func (p *Program) unknownBackend(name string) error {
	return errors.New("no backend or model is called \"" + name + "\"; " + spell.Hint(name, p.RouteHeads()))
}

// FamilyOf returns the family that a model id shows, or "". It ignores a
// gateway's prefix, as in "us.anthropic.claude-x" or "openai/gpt-x".
func FamilyOf(model string) string { return vendors.FamilyOfModel(model) }

// Families returns the families that a call by this route counts as: its
// backend's, and the model's own if the id shows another.
func (r Route) Families() []string {
	if own := FamilyOf(r.Model); own != "" && own != vendors.NormalizeFamily(r.Family) {
		return []string{r.Family, own}
	}
	return []string{r.Family}
}

// String is the route in full, such as "claude:opus".
func (r Route) String() string {
	parts := []string{r.Backend, r.Model, r.Effort}
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), ":")
}

// EveryRoute returns a route to each backend that may be chosen for a stage that names none.
func (p *Program) EveryRoute(writes bool) []Route {
	var routes []Route
	for _, b := range p.Backends {
		if !b.isReserve() && (!writes || vendors.HasTools(b.Protocol)) {
			routes = append(routes, b.Route(""))
		}
	}
	return routes
}

// ReserveRoutes returns a route to each built-in backend of several vendors. They are
// for a review that no route of [Program.EveryRoute] can take.
func (p *Program) ReserveRoutes() []Route {
	var routes []Route
	for _, b := range p.AllBackends() {
		if b.isReserve() {
			routes = append(routes, b.Route(""))
		}
	}
	return routes
}
