package history

import (
	"unique"

	"dzplan/runtime/internal/effect"
)

// shareStrings replaces strings of a stored fact with equal ones that are already in memory.
// Decoding makes a copy of each, and the facts of one call name a tree seven times and hold its reply twice.
func (h *History) shareStrings(f *Fact) {
	in := h.Instances[f.Stage]
	if in != nil {
		f.Stage = in.Address
	}
	switch {
	case f.Observed != nil:
		shareTree(&f.Observed.Tree)
	case f.Started != nil:
		shareTree(&f.Started.Before)
	case f.Replied != nil:
		shareTree(&f.Replied.Before)
	case f.Measured != nil:
		shareTree(&f.Measured.Before)
		shareTree(&f.Measured.Tree)
	case f.Called != nil:
		shareTree(&f.Called.Tree)
	case f.Ended != nil:
		shareTree(&f.Ended.Tree)
		shareReply(in, f.Ended)
	}
}

func shareTree(tree *effect.Tree) { *tree = unique.Make(*tree).Value() }

func shareReply(in *Instance, ended *Ended) {
	if in == nil || len(in.Calls) == 0 {
		return
	}
	if replied := in.Calls[len(in.Calls)-1].Replied; replied != nil && replied.Reply.Text == ended.Text {
		ended.Text = replied.Reply.Text
	}
}
