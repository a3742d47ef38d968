package provenance

import (
	"slices"
	"strings"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/history"
)

// An approval is a yes-or-no question that a person answered yes.
type approval struct {
	effect.Approval
	addr      ir.Address
	asked     history.Seq
	workspace *workspace
	tree      effect.Tree // as last seen before it was asked
}

func (x *Index) approvals() []approval {
	var found []approval
	for _, in := range x.history.Order {
		s := x.stages[in.Address]
		if s == nil || !kind.Of(in.Kind).AsksPerson || !isYes(in.Ended) {
			continue
		}
		isHold := func(f history.Fact) bool { return f.Stage == in.Address && f.Held != nil }
		waited := x.history.HasFact(in.StartSeq, in.EndSeq, isHold)
		found = append(found, approval{
			Approval: effect.Approval{Stage: in.Name, By: in.Ended.AnsweredBy, InAdvance: !waited},
			addr:     in.Address, asked: in.StartSeq, workspace: s.workspace, tree: s.found,
		})
	}
	return found
}

func isYes(ended *history.Ended) bool {
	return ended != nil && ended.State == history.OK && !ended.Accepted && !ended.TimedOut && ended.Text == "true"
}

// approvalsOf returns the approvals that were asked for while a path had this content:
// in a workspace, or in one of the patches that a set of verdicts came with.
func (a *attester) approvalsOf(path effect.FileName, content effect.Content, w *workspace, set *verdictSet) []effect.Approval {
	hasContent := func(tree effect.Tree) bool { return a.contents.has(tree) && a.contents.at(tree, path) == content }
	var found []effect.Approval
	for _, yes := range a.approvals {
		saw := yes.workspace == w && hasContent(yes.tree)
		for p := range set.followed {
			inPatch := hasContent(p.Tree) && !hasContent(p.Base)
			saw = saw || inPatch && (yes.workspace == p.workspace && hasContent(yes.tree) || yes.follows(p))
		}
		if saw && !slices.Contains(found, yes.Approval) {
			found = append(found, yes.Approval)
		}
	}
	return found
}

// follows reports whether the question came after a patch was made, and not in another item or round.
func (a approval) follows(p *capture) bool {
	item := a.addr[:strings.LastIndexByte(string(a.addr), ']')+1]
	return p.seq < a.asked && strings.HasPrefix(string(p.workspace.addr), string(item))
}
