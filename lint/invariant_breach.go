package lint

import (
	"cmp"
	"slices"
	"strings"

	"dzplan/compiler/ir"
	"dzplan/lang/diag"
	"dzplan/lint/internal/facts"
)

// A step is one stage on a path that breaks an invariant.
type step struct {
	node *facts.Node
	note string
}

func steps(path []*facts.Node) []step {
	list := make([]step, len(path))
	for i, n := range path {
		list[i].node = n
	}
	return list
}

func note(path []step, n *facts.Node, text string) []step {
	if i := slices.IndexFunc(path, func(s step) bool { return s.node == n && s.note == "" }); i >= 0 {
		path[i].note = text
	}
	return path
}

func (t *invariantCheck) finding(at diag.Range) finding { return finding{t.rule.id + " " + t.Name, at} }

// breach reports the invariant as broken at a stage.
func (t *invariantCheck) breach(n *facts.Node, what, fix string, path ...step) {
	t.refusal = cmp.Or(t.refusal, what)
	if t.reported[t.finding(n.Range)] {
		return
	}
	t.reported[t.finding(n.Range)] = true
	t.breaches++
	d := t.at(n.Range, "invariant %q is broken: %s", t.Name, what).WithFix("%s", fix)
	breach := Breach{Invariant: t.Name}
	for i, s := range path {
		breach.Path = append(breach.Path, s.node.Address())
		if i < maxSteps/2 || i >= len(path)-maxSteps/2 || s.note != "" && t.Form != ir.FormAtMost {
			d = d.WithRelated(s.node.Range, "%d. %s", i+1, strings.TrimSpace(s.node.String()+" "+s.note))
		}
	}
	t.result.Diagnostics = append(t.result.Diagnostics, d.WithRelated(t.Range, "the rule is `%s`", t.Invariant))
	t.result.Breaches = append(t.result.Breaches, breach)
}
