package lint

import (
	"fmt"
	"slices"
	"strings"

	"dzplan/compiler/ir"
	"dzplan/lang/diag"
	"dzplan/lint/internal/facts"
	"dzplan/lint/internal/origin"
)

var writeConflict = &rule{
	id:       "write-conflict",
	severity: diag.Error,
	doc:      "Writers that may run together on the same paths, or a check or review that may run beside a writer.",
	run: func(p *pass) {
		for _, n := range p.Nodes {
			if !n.IsWorkspace() && !p.has(n.Range) {
				p.checkConcurrentWriters(n, p.given.Writes(n), false)
			}
			if len(p.services) > 0 && !p.has(n.Range) {
				p.checkServiceWrites(n)
			}
			if n.Traits.Judges && !p.has(n.Range) {
				p.checkConcurrentWriters(n, n.Covers(), true)
			}
		}
	},
}

// checkConcurrentWriters looks for a writer that may run at the same time as n, on the paths that n writes
// or judges.
func (p *pass) checkConcurrentWriters(n *facts.Node, paths facts.Paths, judges bool) {
	r, tree := p.given, n.Scope.Tree
	paths.Unknown = false // the run checks the paths that only it can know
	if paths.None() {
		return
	}
	for other, foldedFanout := range r.Concurrent(n, r.PossibleWriters(tree, paths), tree) {
		if !judges && other.ID > n.ID {
			break // two writers are reported at the later
		}
		if n.Traits.AppliesPatches && other.Traits.AppliesPatches && (foldedFanout != nil || n.InAnotherItem(other)) {
			continue // they take turns, and the later merges its patch or fails
		}
		mine, theirs, overlap := paths.WithoutShared(n, other).Overlap(r.Writes(other).WithoutShared(other, n))
		if !overlap || r.DependsOnError(r.And(r.Reach(n), r.Reach(other))) {
			continue
		}
		if judges && r.SavesReport(other) {
			continue // the run orders the two, and either order gives a verdict on the same work
		}
		first, second := distinctNames(n, other, foldedFanout)
		d := p.at(n.Range, "%s and %s may run together, and write %s and %s", first, second, quoted(mine),
			quoted(theirs))
		if judges {
			d = p.at(n.Range, "%s covers %s and may run while %s writes %s", first, quoted(mine), second,
				quoted(theirs))
		}
		if other.Stage != n.Stage {
			d = d.WithRelated(other.Range, "nothing orders it with %s", other)
		}
		const separate = "put each in a workspace and apply the patches"
		switch {
		case foldedFanout != nil || other.Stage == n.Stage:
			p.report(d.WithFix("give each item its own paths, %s, or set `parallel = 1`", separate))
		case judges: // in the other order, or in a workspace, the verdict would not be about the work
			p.report(d.WithFix("put %s in the `after` of %s", other, n))
		default:
			p.report(d.WithFix("order them with `after` or `wait_for`, give them separate paths, or %s", separate))
		}
		return
	}
}

// checkServiceWrites looks for a service that n uses and that writes n's paths. Neither can wait for the other.
func (p *pass) checkServiceWrites(n *facts.Node) {
	if n.Bodies != nil || n.Traits.CleansUp || n.Traits.AppliesPatches || n.Traits.Polls || !p.mayRun(n) {
		return
	}
	paths := p.given.Writes(n)
	paths.Unknown = false
	for service := range p.InOrder(p.services) {
		declared := p.given.Writes(service)
		declared.Unknown = false
		mine, theirs, overlap := paths.Overlap(declared)
		if overlap && service.Scope.Tree == n.Scope.Tree && usesService(n, service) {
			p.report(p.at(n.Range, "%s writes %s and uses %s, which writes %s", n, quoted(mine), service, quoted(theirs)).
				WithRelated(service.Range, "it runs beside its users").
				WithFix("give them separate paths, as with a `!` pattern"))
			return
		}
	}
}

// usesService reports whether n reads a service's port or log, or n or a container around it names the service.
func usesService(n, service *facts.Node) bool {
	for at := n; at != nil; at = at.Scope.Owner {
		isService := func(ref ir.Ref) bool { return at.Scope.Stage(ref.Name) == service }
		if slices.ContainsFunc(slices.Concat(at.Stage.Uses, at.Stage.After), isService) {
			return true
		}
	}
	search := origin.Search{
		Wanted: func(v origin.Value) bool { return isServiceValue(v) && v.Referent().Stage == service },
		Opaque: func(origin.Value) bool { return false },
	}
	return slices.ContainsFunc(n.Uses(), func(use facts.Use) bool {
		_, found := search.From(origin.Of(use.Expr, use.Scope))
		return found
	})
}

// distinctNames names two stages so that two instances of one can be told apart.
func distinctNames(a, b, foldedFanout *facts.Node) (string, string) {
	switch {
	case foldedFanout != nil:
		return a.String(), fmt.Sprintf("%s in another item of %s", b, foldedFanout)
	case a.String() == b.String():
		return string(a.Address()), string(b.Address())
	}
	return a.String(), b.String()
}

func quoted(globs []string) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprintf("%q", globs), "[]"), `" "`, `", "`)
}
