package lint

import (
	"slices"

	"dzplan/compiler/ir"
	"dzplan/lang/diag"
	"dzplan/lint/internal/facts"
)

var unused = &rule{
	id:       "unused",
	severity: diag.Warning,
	doc:      "An input, local, state or service that no stage, output or budget reads.",
	run: func(p *pass) {
		if p.Program.Partial {
			return // what did not compile may be the reader
		}
		for _, plan := range plansOf(p.Graph) {
			checkUnused(p, plan)
		}
		for n := range p.InOrder(p.services) {
			needsIt := func(other *facts.Node) bool { return slices.Contains(other.Stage.Needs, n.Name) }
			if !slices.ContainsFunc(n.Scope.Nodes, needsIt) {
				p.report(p.at(n.Range, "%s is never used, so it never starts", n).WithFix("put it in the `uses` of a stage, or remove it"))
			}
		}
	},
}

// checkUnused reports the first of each chain of unused declarations, and not those that only
// it reads.
func checkUnused(p *pass, plan *ir.Plan) {
	var declared []declaration
	for _, in := range plan.Inputs {
		declared = append(declared, declaration{op: ir.OpInput, name: in.Name, at: in.Range})
	}
	reads := map[declaration][]declaration{} // without their places; the zero key is the stages
	isRead := map[declaration]bool{}
	eachExpr(plan, func(reader declaration, e *ir.Expr) {
		if reader.op != "" {
			declared = append(declared, reader)
		}
		reader.at = diag.Range{}
		e.Walk(func(e *ir.Expr) bool {
			if d := (declaration{op: e.Op, scope: e.Scope, name: e.Name}); e.IsRef() && d != reader {
				reads[reader] = append(reads[reader], d)
				isRead[d] = true
			}
			return true
		})
	})

	accounted := map[declaration]bool{}
	account := func(d declaration) {
		for queue := []declaration{d}; len(queue) > 0; queue = queue[1:] {
			if !accounted[queue[0]] {
				accounted[queue[0]] = true
				queue = append(queue, reads[queue[0]]...)
			}
		}
	}
	account(declaration{})
	for _, inCycle := range []bool{false, true} { // states can read each other, so an unused chain may be a cycle
		for _, d := range declared {
			at := d.at
			d.at = (diag.Range{})
			if !accounted[d] && (!isRead[d] || inCycle && d.op == ir.OpState) {
				p.report(p.at(at, "%s.%s is never used", d.op, d.name).WithFix("use it or remove it"))
				account(d)
			}
		}
	}
}
