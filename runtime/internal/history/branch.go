package history

import "dzplan/compiler/ir"

// LastOnBranch returns the last apply that committed on a branch, even if its result
// has been withdrawn since. Applied is nil if there is none.
func (h *History) LastOnBranch(branch string) (stage ir.Address, applied *Applied) {
	for seq := h.Seq; seq > 0; seq-- {
		f := h.Fact(seq)
		if branch == "" || f.Ended == nil || f.Ended.Applied == nil || f.Ended.Applied.Branch != branch {
			continue
		}
		last := *f.Ended.Applied
		for _, r := range h.Replaced {
			if r.Old == last.Commit {
				last.Commit = r.New
			}
		}
		return f.Stage, &last
	}
	return "", nil
}
