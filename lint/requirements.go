package lint

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/internal/spell"
	"dzplan/lang/types"
	"dzplan/lint/internal/facts"
)

// listRequirements lists what a host must have ready before it runs the plan.
func (p *pass) listRequirements() {
	report := p.result
	for _, n := range p.Nodes {
		switch {
		case n.Traits.CallsModel:
			report.Dispatches = append(report.Dispatches, p.dispatch(n))
		case n.Traits.AsksPerson:
			report.Pauses = append(report.Pauses,
				Pause{n.Address(), n.QualifiedName(), cmp.Or(n.Type, types.Bool), n.Range})
		case n.IsWorkspace(), n.Traits.AppliesPatches:
			report.NeedsGit = report.NeedsGit || p.mayRun(n)
		}
	}
	for _, o := range p.options.Models {
		report.ModelError = cmp.Or(report.ModelError, p.checkOverride(o))
	}
}

func (p *pass) dispatch(n *facts.Node) Dispatch {
	d := Dispatch{
		Address: n.Address(), Name: n.QualifiedName(), Kind: n.Kind, Range: n.Range,
		Routes: n.Routing().All, Automatic: n.Routing().Automatic,
		Debt: (n.Traits.Reviews() || n.AwaitsPlan()) && p.reviews.AllowsSameFamily(n), Never: !p.mayRun(n),
		Optional: n.AwaitsPlan(),
	}
	if n.Traits.Reviews() && !d.Debt {
		d.Routes = p.possibleRoutes(n) // an author's family cannot serve, installed or not
	}
	for at := n; at != nil; at = at.Scope.Owner {
		d.Optional = d.Optional || p.bound.MaySkip(at)
		if at.IsFanout() {
			_, all := at.Quorum()
			d.Tolerated = d.Tolerated || !all
			d.Optional = d.Optional || at.Runs().Min == 0
		}
	}
	return d
}

func (p *pass) checkOverride(o ir.Override) error {
	for _, text := range o.Routes {
		if _, err := p.Program.Route(text); err != nil {
			return &OverrideError{o.Stage, err}
		}
	}
	var names []string
	for _, d := range p.result.Dispatches {
		isGenerated := !kind.Of(d.Kind).CallsModel // a call, whose stages are not known yet
		switch matches := o.Stage.Match(d.Address, d.Name); {
		case isGenerated && matches:
			return &OverrideError{o.Stage, fmt.Errorf("it is a call; name an agent or review of its plan, as in %s.NAME", o.Stage)}
		case matches, isGenerated && o.Stage.Inside(d.Address, d.Name):
			return nil
		case !isGenerated:
			names = append(names, d.Name)
		}
	}
	if slices.Sort(names); len(names) == 0 {
		return &OverrideError{o.Stage, errors.New("the plan has no agent or review")}
	}
	return fmt.Errorf("no agent or review is called %q; %s", o.Stage,
		spell.Hint(string(o.Stage), slices.Compact(names)))
}
