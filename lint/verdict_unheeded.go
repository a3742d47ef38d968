package lint

import (
	"slices"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/lang/diag"
	"dzplan/lint/internal/facts"
	"dzplan/lint/internal/logic"
	"dzplan/lint/internal/origin"
)

var verdictUnheeded = &rule{
	id:       "verdict-unheeded",
	severity: diag.Warning,
	doc:      "A check or review whose verdict reaches no gate, condition or output of the run.",
	run: func(p *pass) {
		verdicts := p.Root.Select(func(n *facts.Node) bool {
			return n.Traits.Judges && !p.reported[finding{verdictIgnored.id, n.Range}]
		})
		if len(verdicts) == 0 || p.Program.Partial {
			return // what did not compile may be the gate
		}
		heeded := p.verdictsIn(slices.Concat(p.decisions(), outputsOf(p.Root)))
		returned := map[*facts.Scope]map[*facts.Node]bool{}
		for n := range p.InOrder(verdicts) {
			if heeded[n] || p.given.Reach(n) == logic.False {
				continue
			}
			// The last call that returns the verdict is the place where it is dropped.
			var call *facts.Node
			for callee := n.Scope.Top(); callee.Owner != nil; callee = callee.Parent().Top() {
				if returned[callee] == nil {
					returned[callee] = p.verdictsIn(outputsOf(callee))
				}
				if returned[callee][n] {
					call = callee.Owner
				}
			}
			p.reportUnheeded(n, call)
		}
	},
}

func (p *pass) reportUnheeded(verdict, call *facts.Node) {
	if call == nil {
		p.report(p.at(verdict.Range, "the verdict of %s.%s reaches no gate, condition or output, so a no stops nothing",
			verdict.Kind, verdict.Name).
			WithFix("require %s.%s.ok in a gate or a loop's `until`", verdict.Kind, verdict.Name))
		return
	}
	d := p.at(call.Range, "%s.%s returns the verdict of %s, but that reaches no gate, condition or output, "+
		"so a no stops nothing", call.Kind, call.Name, verdict)
	fix := "require the output that has the verdict in a gate"
	for _, output := range call.Callee.Outputs {
		src := facts.Source{Expr: output.Value, Scope: call.Bodies[0]}
		passed := p.given.Passed(verdict, src.Scope)
		if p.verdictsIn([]facts.Source{src})[verdict] && p.given.Proves(p.given.Truth(src), passed) {
			fix = "add a gate with require = call." + call.Name + ".outputs." + output.Name
			break
		}
	}
	p.report(d.WithFix("%s, and put the gate in the `after` of what should wait for it", fix))
}

// decidingAttrs choose whether a stage passes, whether it runs, how often, or on which patches.
var decidingAttrs = []string{kind.AttrRequire, kind.AttrWhen, kind.AttrUntil, kind.AttrOver, kind.AttrPatch, kind.AttrFrom}

// decisions returns the expressions that decide what the run does.
func (p *pass) decisions() []facts.Source {
	var found []facts.Source
	for _, n := range p.Nodes {
		for _, use := range n.Uses() {
			switch {
			case slices.Contains(decidingAttrs, use.Attr):
				found = append(found, use.Source)
			case use.Attr == kind.AttrCommand:
				use.Expr.Walk(func(e *ir.Expr) bool {
					if e.Op == ir.OpCond {
						found = append(found, facts.Source{Expr: e.Args[0], Scope: use.Scope})
					}
					return true
				})
			}
		}
	}
	return found
}

func outputsOf(top *facts.Scope) []facts.Source {
	var outputs []facts.Source
	for _, output := range top.Plan.Outputs {
		outputs = append(outputs, facts.Source{Expr: output.Value, Scope: top})
	}
	return outputs
}

// verdictFields show whether a stage said no. A check has an `output` only if it is ok.
var verdictFields = []string{
	kind.FieldOK, kind.FieldExitCode, kind.FieldOutput, kind.FieldGrade, kind.FieldFindings, kind.FieldReport,
}

// verdictsIn returns the stages whose verdicts have a say in the values of some expressions.
func (p *pass) verdictsIn(sources []facts.Source) map[*facts.Node]bool {
	found := map[*facts.Node]bool{}
	tracer := origin.NewTracer(p.given, origin.Influence, logic.True)
	for _, src := range sources {
		for _, read := range tracer.Reads(src) {
			if slices.Contains(verdictFields, read.Field) {
				found[read.Stage] = true
			}
			if slices.Contains(verdictFields, read.Field) || read.Field == kind.FieldSkipped {
				addAfter(found, read.Stage)
			}
		}
	}
	return found
}

// addAfter adds the stages whose no would make n skipped, and so not ok.
func addAfter(found map[*facts.Node]bool, n *facts.Node) {
	for _, ref := range n.Stage.After {
		if other := n.Scope.Stage(ref.Name); other != nil && !found[other] {
			found[other] = true
			addAfter(found, other)
		}
	}
}
