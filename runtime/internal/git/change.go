package git

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"dzplan/runtime/internal/effect"
)

// EmptyTree is known to git without being stored.
const EmptyTree effect.Tree = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"

// A Mode is a kind of file, by git's number for it.
type Mode uint32

const (
	Directory  Mode = 0o040000
	Regular    Mode = 0o100644
	Executable Mode = 0o100755
	Symlink    Mode = 0o120000
	Submodule  Mode = 0o160000
)

// IsFile reports whether m is a regular file, executable or not.
func (m Mode) IsFile() bool { return m == Regular || m == Executable }

// An Entry is what a tree holds at a path. The zero entry is no file.
type Entry struct {
	Mode Mode
	ID   string
}

// Exists reports whether there is anything at the path.
func (e Entry) Exists() bool { return e.Mode != 0 }

// ParseEntry reads a mode and an id as git prints them.
func ParseEntry(octal, id string) Entry {
	m, _ := strconv.ParseUint(octal, 8, 32) // git wrote it
	if m == 0 {
		return Entry{}
	}
	return Entry{Mode(m), id}
}

// A Change is the difference at one path. A rename is two changes.
type Change struct {
	Path     string
	Old, New Entry
}

// DiffTrees lists the paths that differ between two trees of any repository, in order.
func DiffTrees(ctx context.Context, g Runner, from, to string) ([]Change, error) {
	out, err := g.Run(ctx, "diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", "--end-of-options", from, to)
	if err != nil {
		return nil, err
	}
	var changes []Change
	for pair := range slices.Chunk(Records(out), 2) {
		f := strings.Fields(pair[0][1:]) // ":mode mode id id status"
		changes = append(changes, Change{pair[1], ParseEntry(f[0], f[2]), ParseEntry(f[1], f[3])})
	}
	return changes, nil
}

// Reversed returns the changes that undo these.
func Reversed(changes []Change) []Change {
	back := make([]Change, len(changes))
	for i, c := range changes {
		back[i] = Change{c.Path, c.New, c.Old}
	}
	return back
}

// DeletionsFirst orders changes so that a directory can take a file's place.
func DeletionsFirst(changes []Change) []Change {
	var deletions, others []Change
	for _, c := range changes {
		if c.New.Exists() {
			others = append(others, c)
		} else {
			deletions = append(deletions, c)
		}
	}
	return append(deletions, others...)
}
