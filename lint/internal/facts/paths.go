package facts

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"dzplan/internal/glob"
	"dzplan/internal/kind"
	"dzplan/internal/policy"
	"dzplan/lang/diag"
)

// Paths are the files that a stage may write, or that its verdict covers.
type Paths struct {
	Lists   [][]string // lists of globs; an exclusion applies only within its list
	Unknown bool       // there may be more, which are not known yet
	Dynamic bool       // and giving an input would not make them known

	source *symbol // the expression for the unknown ones, if there is only one
}

// maxLists is how many lists a patch's paths may have before they become "**".
const maxLists = 256

var everything = []string{"**"}

// WritesAttr returns the name of the attribute that says which paths the stage may change.
func (n *Node) WritesAttr() string {
	if n.Traits.SavesText {
		return kind.AttrPath
	}
	return kind.AttrWrites
}

// globs returns an attribute's value as patterns, if it is known.
func (n *Node) globs(attr string) ([]string, bool) {
	if attr != kind.AttrPath {
		return Strings(n.Attr(attr))
	}
	name := n.Text(attr)
	return []string{glob.Literal(path.Clean(name))}, name != ""
}

func (n *Node) paths(attr string) Paths {
	if n.Attrs[attr] == nil {
		return Paths{}
	}
	globs, known := n.globs(attr)
	if !known {
		g := n.Scope.Graph
		src := Source{n.Attrs[attr], n.Scope}
		return Paths{
			Unknown: true, Dynamic: g.UnknownCause(src).Input == nil, source: g.Reasoner(Defaults).symbolOf(src),
		}
	}
	if len(globs) == 0 {
		return Paths{}
	}
	return Paths{Lists: [][]string{globs}}
}

// Covers returns the paths that n's passing says something about.
func (n *Node) Covers() Paths {
	switch {
	case !n.Traits.Judges:
		return Paths{Lists: [][]string{everything}}
	case n.isOfTextsAlone():
		return Paths{}
	}
	return n.paths(kind.AttrCovers)
}

// isOfTextsAlone reports whether n is a review that the run shows no file.
func (n *Node) isOfTextsAlone() bool {
	if !n.Traits.Reviews() || !n.Attr(kind.AttrIsolated).RawEquals(cty.True) {
		return false
	}
	isNoReply := func(other *Node) bool { return !other.Traits.Authors() || other.Attrs[kind.AttrWrites] != nil }
	covers := n.Attrs[kind.AttrCovers]
	return policy.Review{
		Isolated:  true,
		OwnCovers: covers != nil && covers.Range != (diag.Range{}), // a default has no place
		Since:     n.Attrs[kind.AttrSince] != nil,
		OfReplies: len(n.Stage.Of) > 0 && !slices.ContainsFunc(n.Of(), isNoReply),
		Fresh:     n.mayProveFresh(),
	}.OfTextsAlone()
}

// None reports whether there are surely no paths.
func (p Paths) None() bool { return len(p.Lists) == 0 && !p.Unknown }

// Overlap returns a known list from each side that may share a path.
func (p Paths) Overlap(q Paths) (a, b []string, ok bool) {
	for _, a := range p.Lists {
		for _, b := range q.Lists {
			if glob.Overlap(a, b) {
				return a, b, true
			}
		}
	}
	return nil, nil, false
}

// MayOverlap is like Overlap, but also handles paths that are not known yet. Those count as
// disjoint from the others, unless every possible value would overlap.
func (p Paths) MayOverlap(q Paths) bool {
	_, _, overlap := p.Overlap(q)
	return overlap || p.Unknown && q.Contain(p) || q.Unknown && p.Contain(q) || p.source != nil && p.source == q.source
}

// WithoutShared returns p, the writes of n, without the entries that n shares with other.
// If only the run knows which those are, it returns no paths, and the run keeps the two apart.
func (p Paths) WithoutShared(n, other *Node) Paths {
	if n.Attrs[kind.AttrShared] == nil || other.Attrs[kind.AttrShared] == nil {
		return p
	}
	shared, known := n.globs(kind.AttrShared)
	sharedByOther, otherKnown := other.globs(kind.AttrShared)
	if !known || !otherKnown || len(p.Lists) == 0 {
		return Paths{}
	}
	return Paths{Lists: [][]string{policy.ExclusiveWrites(p.Lists[0], shared, sharedByOther)}}
}

// Union returns the paths of both. Past a limit it is every path.
func (p Paths) Union(q Paths) Paths {
	if p.None() {
		return q
	}
	if q.Unknown && q.source != p.source {
		p.source = nil
	}
	p.Unknown = p.Unknown || q.Unknown
	p.Dynamic = p.Dynamic || q.Dynamic
	for _, globs := range q.Lists {
		if p.isEverything() || len(p.Lists) == maxLists || slices.Equal(globs, everything) {
			return Paths{Lists: [][]string{everything}}
		}
		if !slices.ContainsFunc(p.Lists, func(have []string) bool { return slices.Equal(have, globs) }) {
			p.Lists = append(slices.Clip(p.Lists), globs)
		}
	}
	return p
}

func (p Paths) isEverything() bool { return len(p.Lists) == 1 && slices.Equal(p.Lists[0], everything) }

// Contain reports whether p surely includes every path of q.
func (p Paths) Contain(q Paths) bool { return p.contain(q, glob.Region.Empty) }

// containWithDirectories is Contain where any name may be a directory.
func (p Paths) containWithDirectories(q Paths) bool { return p.contain(q, glob.Region.SurelyEmpty) }

func (p Paths) contain(q Paths, empty func(glob.Region) bool) bool {
	if p.isEverything() {
		return true
	}
	lists := q.Lists
	if same := p.source != nil && p.source == q.source && p.source.depth == 0; q.Unknown && !same {
		lists = [][]string{everything}
	}
	return !slices.ContainsFunc(lists, func(inner []string) bool {
		return !slices.ContainsFunc(p.Lists, func(outer []string) bool {
			return empty(glob.RegionOf(inner).Without(outer))
		})
	})
}

// Outcomes returns lists of globs that represent every value the paths may turn out to have. A
// patch may be empty, whatever its writers could have changed.
func (p Paths) Outcomes(ofPatch bool) [][]string {
	outcomes := slices.Clone(p.Lists)
	if p.Dynamic {
		outcomes = append(outcomes, everything)
	}
	if len(outcomes) == 0 || p.Dynamic || ofPatch {
		outcomes = append(outcomes, nil)
	}
	return outcomes
}

// WritesPatches reports whether the stage writes patches into a tree: it is an apply that changes
// files, or a workspace with `from`.
func (n *Node) WritesPatches() bool {
	return n.Traits.AppliesPatches && n.Text(kind.AttrMode) != "branch" ||
		n.IsWorkspace() && n.Attrs[kind.AttrFrom] != nil && len(n.Bodies) > 0
}

// Target returns the tree that the stage writes to. A workspace's `from` is the
// first write to its own.
func (n *Node) Target() *Scope {
	if n.IsWorkspace() && len(n.Bodies) > 0 {
		return n.Bodies[0]
	}
	return n.Scope.Tree
}

// trees is what a Reasoner knows about writers.
type trees struct {
	writes       map[*Node]Paths
	writers      map[*Scope]Set
	indexes      map[*Scope]*pathIndex
	patches      map[*Node]*patchSet
	contributors map[*Node]Set
}

func newTrees() trees {
	return trees{
		writes: map[*Node]Paths{}, indexes: map[*Scope]*pathIndex{},
		patches: map[*Node]*patchSet{}, contributors: map[*Node]Set{},
	}
}

// Writes returns the paths that a stage may change. For a patch, these are the paths of every
// stage that may have written it.
func (r *Reasoner) Writes(n *Node) Paths {
	if n.Attrs[n.WritesAttr()] == nil && !n.WritesPatches() {
		return Paths{}
	}
	return memo(r.writes, n, Paths{}, func() Paths {
		if !n.WritesPatches() {
			return n.paths(n.WritesAttr())
		}
		var all Paths
		patches := r.patchesOf(n)
		for _, p := range patches.fixed {
			for w := range r.graph.LatestFirst(r.writersOf(p.workspace.Target())) {
				all = all.Union(r.Writes(w))
			}
		}
		if len(patches.chosen) > 0 { // which may lead back here, through a loop's state
			for w := range r.graph.LatestFirst(r.contributorsTo(n)) {
				all = all.Union(w.paths(w.WritesAttr()))
				if all.isEverything() {
					break
				}
			}
		}
		return all
	})
}

// writersOf returns the stages that may change a tree.
func (r *Reasoner) writersOf(tree *Scope) Set {
	if r.writers == nil {
		r.writers = map[*Scope]Set{}
		for _, n := range r.graph.Nodes {
			if n.WritesPatches() || !n.paths(n.WritesAttr()).None() {
				r.writers[n.Target()] = r.writers[n.Target()].With(n.ID)
			}
		}
	}
	return r.writers[tree]
}

// A pathIndex finds a tree's writers by the literal prefixes of their globs. Two globs can
// share a path only if one's prefix begins with the other's.
type pathIndex struct {
	prefixes []string // sorted
	writers  map[string]Set
	under    map[string]Set // cache: the writers of all prefixes that begin with the key
	unknown  Set
	appliers Set
}

func prefixes(p Paths) []string {
	var prefixes []string
	for _, pattern := range slices.Concat(p.Lists...) {
		for strings.HasPrefix(pattern, "./") {
			pattern = pattern[2:]
		}
		prefix := pattern[:strings.IndexAny(pattern+"*", `*?[{\`)]
		switch {
		case strings.HasPrefix(pattern, "!"):
		case strings.Contains(prefix, "//") || strings.Contains(prefix+"/", "./"):
			prefixes = append(prefixes, "") // not in its shortest form
		default:
			prefixes = append(prefixes, strings.TrimSuffix(prefix, "/"))
		}
	}
	return prefixes
}

func (r *Reasoner) indexOf(tree *Scope) *pathIndex {
	return memo(r.indexes, tree, nil, func() *pathIndex {
		index := &pathIndex{writers: map[string]Set{}, under: map[string]Set{}}
		for w := range r.graph.InOrder(r.writersOf(tree)) {
			writes := r.Writes(w)
			for _, prefix := range prefixes(writes) {
				index.writers[prefix] = index.writers[prefix].With(w.ID)
			}
			if writes.Unknown {
				index.unknown = index.unknown.With(w.ID)
			}
			if w.WritesPatches() {
				index.appliers = index.appliers.With(w.ID)
			}
		}
		index.prefixes = slices.Sorted(maps.Keys(index.writers))
		return index
	})
}

// PossibleWriters returns a superset of the writers of a tree that may change some of the paths. It
// is a fast first filter.
func (r *Reasoner) PossibleWriters(tree *Scope, p Paths) Set {
	if p.Unknown || len(r.writersOf(tree)) == 0 {
		return r.writersOf(tree)
	}
	index := r.indexOf(tree)
	found := index.unknown
	for _, prefix := range prefixes(p) {
		if prefix == "" {
			return r.writersOf(tree)
		}
		for end := range len(prefix) {
			found = found.Union(index.writers[prefix[:end]])
		}
		found = found.Union(memo(index.under, prefix, nil, func() (under Set) {
			i, _ := slices.BinarySearch(index.prefixes, prefix)
			for ; i < len(index.prefixes) && strings.HasPrefix(index.prefixes[i], prefix); i++ {
				under = under.Union(index.writers[index.prefixes[i]])
			}
			return under
		}))
	}
	return found
}
