package debt

import "dzplan/internal/kind"

// A Node is what [LastReviews] needs to know of one stage, round or item of a run.
type Node struct {
	Name    string
	Kind    kind.Name
	Round   bool // it is a round of a loop
	Verdict bool // it is a review that reached a verdict
}

// LastReviews returns the reviews that can leave a debt. Of a review in a loop,
// that is the last round that has a verdict, because its subject includes the
// earlier rounds' work. Each round has a workspace of its own, though, so no
// review inside a workspace replaces one in another:
//
//	fix[1].qe, fix[2].qe            only fix[2].qe
//	fix[1].try.qe, fix[2].try.qe    both, if try is a workspace
//
// Describe returns a stage's Node and its children. It is a parameter because
// this package is below the runtime, which defines the view of a run.
func LastReviews[Stage any](stages []Stage, describe func(Stage) (Node, []Stage)) []Stage {
	var last []Stage
	// A scope stands for one address with its round numbers left out.
	type scope struct {
		index    int // in last, plus one; zero until there is a verdict
		children map[string]*scope
	}
	var visit func(stages []Stage, parent *scope)
	visit = func(stages []Stage, parent *scope) {
		for _, s := range stages {
			node, children := describe(s)
			own := parent.children[node.Name]
			if node.Round {
				own = parent
			} else if own == nil || kind.Of(node.Kind).Body == kind.InWorktree {
				own = &scope{children: map[string]*scope{}}
				parent.children[node.Name] = own
			}
			if node.Verdict && own.index > 0 {
				last[own.index-1] = s
			} else if node.Verdict {
				last = append(last, s)
				own.index = len(last)
			}
			visit(children, own)
		}
	}
	visit(stages, &scope{children: map[string]*scope{}})
	return last
}
