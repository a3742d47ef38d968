// Package site lists a program's stages with the names by which patterns match them.
package site

import "dzplan/compiler/ir"

// A Site is a stage with its place in a program.
type Site struct {
	*ir.Stage
	Addr      ir.Address // without rounds and items
	Qualified string
}

// All returns all of a program's stages, each container before its body.
func All(program *ir.Program) []Site { return within(program.Plan.Body, "", "") }

func within(block *ir.Block, addr ir.Address, prefix string) []Site {
	if block == nil {
		return nil
	}
	var all []Site
	for _, stage := range block.Stages {
		s := Site{stage, addr.Child(stage.Name), prefix + stage.Name}
		inner := prefix
		if stage.Callee != nil {
			inner = s.Qualified + "."
		}
		all = append(append(all, s), within(stage.Inner(), s.Addr, inner)...)
	}
	return all
}

// MayContain reports whether the stage calls a generated plan, and a pattern names
// something inside it. The names in there are not known before the run.
func (s Site) MayContain(p ir.Pattern) bool {
	return s.Planner() != "" && p.Inside(s.Addr, s.Qualified)
}
