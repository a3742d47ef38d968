package humanize

import (
	"slices"
	"strings"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
)

// Confinement says which stages of a program are confined, and what they may use. It is empty if none is.
func Confinement(p *ir.Program, forced bool) (lines []string) {
	var grants, free []string
	stages := map[string][]string{}
	p.Plan.Body.WalkPaths(func(path []*ir.Stage) {
		stage := path[len(path)-1]
		name := ""
		for _, s := range path[:len(path)-1] {
			if s.Callee != nil {
				name += s.Name + "."
			}
		}
		name += stage.Name
		if sandbox := p.SandboxOf(path, forced); sandbox != nil {
			grant := Grants(sandbox)
			if stages[grant] == nil {
				grants = append(grants, grant)
			}
			stages[grant] = append(stages[grant], name)
		} else if kind.Of(stage.Kind).CallsModel || stage.Attrs[kind.AttrCommand] != nil {
			free = append(free, name)
		}
	})
	for _, grant := range grants {
		lines = append(lines, "confined: "+someOf(stages[grant])+grant)
	}
	if lines != nil && free != nil {
		lines = append(lines, "not confined: "+someOf(free))
	}
	return lines
}

// Grants returns " (network: a, b; write: c)" for what a sandbox adds to the defaults, or "".
func Grants(s *ir.Sandbox) string {
	var parts []string
	add := func(name string, entries []string) {
		if len(entries) > 0 {
			parts = append(parts, name+": "+strings.Join(entries, ", "))
		}
	}
	add("network", s.Network)
	add("write", s.Write)
	add("read", s.Read)
	if parts == nil {
		return ""
	}
	return " (" + strings.Join(parts, "; ") + ")"
}

func someOf(names []string) string {
	const most = 8
	if len(names) > most {
		names = append(slices.Clone(names[:most]), "and "+Plural(len(names)-most, "other"))
	}
	return strings.Join(names, ", ")
}
