package ir

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"dzplan/internal/spell"
)

// A Route is a resolved BACKEND[:ID[:EFFORT]].
type Route struct {
	Backend string `json:"backend"`
	Model   string `json:"model,omitempty"`
	Effort  string `json:"effort,omitempty"`
	Family  string `json:"family"` // the backend's
}

// An Override is one --model flag. Of several that match a stage, the last holds.
type Override struct {
	Stage  Pattern  `json:"stage"`
	Routes []string `json:"routes"`
}

var (
	efforts       = []string{"none", "minimal", "low", "medium", "high", "xhigh", "max"}
	claudeAliases = []string{"opus", "sonnet", "haiku", "fable"}
)

// Route resolves a route as written in a plan or on the command line.
func (p *Program) Route(text string) (Route, error) {
	parts := strings.Split(text, ":")
	malformed := func(part string) bool {
		// A leading dash would reach a CLI as a flag.
		return part == "" || part[0] == '-' || strings.ContainsFunc(part, func(r rune) bool { return !unicode.IsGraphic(r) || unicode.IsSpace(r) })
	}
	if slices.ContainsFunc(parts, malformed) {
		return Route{}, fmt.Errorf("%q is not a route; write BACKEND[:ID[:EFFORT]], such as codex:gpt-5.6:high", text)
	}
	b := p.Backend(parts[0])
	if b != nil {
		parts = parts[1:]
	} else if b = p.Backend(impliedBackend(parts[0])); b == nil {
		return Route{}, p.unknownBackend(parts[0])
	}
	r := Route{Backend: b.Name, Family: b.Family}
	if last := len(parts) - 1; last >= 0 && slices.Contains(efforts, parts[last]) {
		r.Effort, parts = parts[last], parts[:last]
	}
	if r.Model = strings.Join(parts, ":"); r.Model == "" {
		r.Model = b.Model
	}
	return r, nil
}

// RouteHeads returns the words that are a route by themselves: the short names
// of models, and the backends.
func (p *Program) RouteHeads() []string {
	heads := slices.Clone(claudeAliases)
	for _, b := range p.Backends {
		heads = append(heads, b.Name)
	}
	return heads
}

// Efforts returns the words that may end a route, lowest first.
func Efforts() []string { return slices.Clone(efforts) }

func (p *Program) unknownBackend(name string) error {
	return errors.New("no backend or model is called \"" + name + "\"; " + spell.Hint(name, p.RouteHeads()))
}

func impliedBackend(model string) string {
	switch {
	case slices.Contains(claudeAliases, model), strings.HasPrefix(model, "claude-"):
		return "claude"
	case strings.HasPrefix(model, "gpt-"):
		return "codex"
	case strings.HasPrefix(model, "gemini-"):
		return "gemini"
	}
	return ""
}

// FamilyOf returns the family that a model id gives away, or "". It sees
// through a gateway's prefix, as in "us.anthropic.claude-x" or "openai/gpt-x".
func FamilyOf(model string) string {
	for model = strings.ToLower(model); ; {
		if name := impliedBackend(model); name != "" {
			builtins := Builtins()
			return builtins[slices.IndexFunc(builtins, func(b *Backend) bool { return b.Name == name })].Family
		}
		cut := strings.IndexAny(model, "./")
		if cut < 0 {
			return ""
		}
		model = model[cut+1:]
	}
}

// Families returns the families that a call by this route counts as: its back
// end's, and the model's own if the id shows another.
func (r Route) Families() []string {
	if own := FamilyOf(r.Model); own != "" && own != r.Family {
		return []string{r.Family, own}
	}
	return []string{r.Family}
}

// String is the route in full, such as "claude:opus".
func (r Route) String() string {
	parts := []string{r.Backend, r.Model, r.Effort}
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), ":")
}

// EveryRoute returns a route to each backend that could do a stage's work.
func (p *Program) EveryRoute(writes bool) []Route {
	var routes []Route
	for _, b := range p.Backends {
		if b.Protocol != "openai" || !writes { // that protocol has no tools
			routes = append(routes, Route{Backend: b.Name, Model: b.Model, Family: b.Family})
		}
	}
	return routes
}
