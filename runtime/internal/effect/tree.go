package effect

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"dzplan/compiler/ir"
)

// A Tree names the exact contents of a workspace, ignored files aside. The
// engine only stores and compares trees. The empty Tree is one not looked at.
type Tree string

// A TreeChange is what happened to a workspace while an effect ran.
type TreeChange struct {
	Before  Tree       `json:"before,omitempty"`
	Tree    Tree       `json:"tree,omitempty"`    // the workspace afterwards
	Changed []FileName `json:"changed,omitempty"` // between Before and Tree
	Added   []FileName `json:"added,omitempty"`   // those of Changed that are new

	// Files are exactly the differences between the two trees. Changed may have
	// more, such as an ignored file that the stage declares.
	Files []FileChange `json:"files,omitempty"`

	// Uncommitted is set for a call in the project. It says how those of Files that
	// had uncommitted work differed from the last commit, before the call.
	Uncommitted []FileChange `json:"uncommitted,omitempty"`
}

// A Content names what a path holds: its bytes and its mode. Equal contents
// have equal names on every machine. It is empty if there is no such file.
type Content string

// A FileChange is one difference between two trees.
type FileChange struct {
	Path   FileName `json:"path"`
	Before Content  `json:"before,omitempty"`
	After  Content  `json:"after,omitempty"`
}

// SetFiles fills in Files, and Changed and Added from them.
func (c *TreeChange) SetFiles(files []FileChange) {
	c.Files = files
	c.Changed = nil
	c.Added = nil
	for _, f := range files {
		c.Changed = append(c.Changed, f.Path)
		if f.Before == "" {
			c.Added = append(c.Added, f.Path)
		}
	}
}

// Trees returns the trees before and after.
func (c TreeChange) Trees() []Tree { return []Tree{c.Before, c.Tree} }

// A Patch is a workspace's whole change: the difference between two trees.
type Patch struct {
	Workspace ir.Address `json:"workspace"`
	Base      Tree       `json:"base"`
	Tree      Tree       `json:"tree"`
	Files     []FileName `json:"files,omitempty"`
	Lines     int        `json:"lines,omitempty"`
	Path      string     `json:"path,omitempty"` // where a person finds it as a git patch
}

func treesOfPatches(patches []Patch) []Tree {
	var trees []Tree
	for _, p := range patches {
		trees = append(trees, p.Base, p.Tree)
	}
	return trees
}

// A FileName is a path from the top of a workspace, with forward slashes. It may
// be any bytes, so in JSON one that is not UTF-8 is quoted as in Go.
type FileName string

// MarshalText implements encoding.TextMarshaler.
func (f FileName) MarshalText() ([]byte, error) {
	if s := string(f); !utf8.ValidString(s) || strings.HasPrefix(s, `"`) {
		return []byte(strconv.Quote(s)), nil
	}
	return []byte(f), nil
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (f *FileName) UnmarshalText(text []byte) (err error) {
	s := string(text)
	if strings.HasPrefix(s, `"`) {
		s, err = strconv.Unquote(s)
	}
	*f = FileName(s)
	return err
}
