package showcmd

import (
	"errors"

	"dzplan/cmd/internal/cli"
	"dzplan/cmd/internal/humanize"
	"dzplan/compiler/ir"
	"dzplan/internal/spell"
	"dzplan/runtime/run"
)

var errUnreached = errors.New("the run has not reached")

// find returns the instances that the pattern names.
func (s *show) find(v *run.View) ([]*run.Stage, error) {
	if s.pattern == "" {
		return nil, nil
	}
	if found := v.Find(s.pattern); len(found) > 0 {
		return found, nil
	}
	names := stageNames(v)
	segments, _ := ir.Address(s.pattern).Segments() // parse has checked it
	last := segments[len(segments)-1]
	for _, name := range names {
		if name != last.Name && name != string(s.pattern) {
			continue
		}
		var begun []string
		for _, instance := range v.Find(ir.Pattern(name)) {
			if !last.HasKey {
				begun = append(begun, string(instance.Address))
				continue
			}
			for _, inner := range instance.Stages {
				begun = append(begun, string(inner.Address))
			}
		}
		if len(begun) > 0 {
			return nil, cli.Usagef("%w %s; it has %s", errUnreached, s.pattern, humanize.ShortList(begun))
		}
		return nil, cli.Usagef("%w %s", errUnreached, s.pattern)
	}
	return nil, cli.Usagef("run %s has no stage %q; %s", s.id, s.pattern, spell.Hint(string(s.pattern), names))
}

// stageNames returns the qualified name of each stage of the run's plan.
func stageNames(v *run.View) (names []string) {
	var walk func(*ir.Block, ir.Address)
	walk = func(block *ir.Block, calls ir.Address) {
		if block == nil {
			return
		}
		for _, stage := range block.Stages {
			name := calls.Child(stage.Name)
			names = append(names, string(name))
			if stage.Callee != nil {
				walk(stage.Inner(), name)
			} else {
				walk(stage.Inner(), calls)
			}
		}
	}
	if v.Program != nil {
		walk(v.WithGenerated(v.Program).Plan.Body, "")
	}
	return names
}
