package provenance

import (
	"maps"
	"slices"

	"dzplan/runtime/internal/effect"
)

// contents knows what the paths hold in each tree that has been compared,
// directly or through others, with the first tree that was mentioned.
type contents struct {
	first     effect.Tree
	inFirst   files // every path that any comparison has
	known     map[effect.Tree]*treeContents
	waiting   map[effect.Tree][]effect.Comparison // by From, which is not known yet
	missing   []effect.TreePair                   // each To was mentioned; From is a tree that is like it
	mentioned map[effect.Tree]bool
	gone      map[effect.Tree]bool // from the store
}

type files map[effect.FileName]effect.Content

type treeContents struct {
	parent  *treeContents
	changes []effect.FileChange
	changed files // all that differs from the first tree; nil until it is needed
}

func newContents() contents {
	return contents{
		inFirst:   files{},
		known:     map[effect.Tree]*treeContents{},
		waiting:   map[effect.Tree][]effect.Comparison{},
		mentioned: map[effect.Tree]bool{},
		gone:      map[effect.Tree]bool{},
	}
}

// mention notes that questions may be asked about a tree, which is probably close to near.
func (c *contents) mention(tree, near effect.Tree) {
	if tree == "" || c.mentioned[tree] {
		return
	}
	c.mentioned[tree] = true
	if c.first == "" {
		c.first = tree
		c.known[tree] = &treeContents{changed: files{}}
		return
	}
	c.missing = append(c.missing, effect.TreePair{From: near, To: tree})
}

func (c *contents) add(comparison effect.Comparison) {
	from := c.known[comparison.From]
	switch {
	case c.has(comparison.To):
	case comparison.Unavailable:
		c.gone[comparison.To] = true
	case from == nil:
		c.waiting[comparison.From] = append(c.waiting[comparison.From], comparison)
	default:
		for _, f := range comparison.Files {
			if _, seen := c.inFirst[f.Path]; !seen {
				c.inFirst[f.Path] = f.Before
			}
		}
		c.known[comparison.To] = &treeContents{parent: from, changes: comparison.Files}
		for _, next := range c.waiting[comparison.To] {
			c.add(next)
		}
		delete(c.waiting, comparison.To)
	}
}

// toCompare returns the comparisons after which every mentioned tree is known or gone.
func (c *contents) toCompare() []effect.TreePair {
	c.missing = slices.DeleteFunc(c.missing, func(p effect.TreePair) bool { return c.has(p.To) || c.gone[p.To] })
	pairs := slices.Clone(c.missing)
	for i, p := range pairs {
		if !c.has(p.From) {
			pairs[i].From = c.first
		}
	}
	return pairs
}

func (c *contents) has(trees ...effect.Tree) bool {
	return !slices.ContainsFunc(trees, func(t effect.Tree) bool { return c.known[t] == nil })
}

// changed returns the paths in which a known tree differs from the first.
func (c *contents) changed(tree effect.Tree) files {
	t := c.known[tree]
	if t.changed != nil {
		return t.changed
	}
	var chain []*treeContents
	start := t
	for ; start.changed == nil; start = start.parent {
		chain = append(chain, start)
	}
	t.changed = maps.Clone(start.changed)
	for _, link := range slices.Backward(chain) {
		for _, f := range link.changes {
			t.changed[f.Path] = f.After
			if f.After == c.inFirst[f.Path] {
				delete(t.changed, f.Path)
			}
		}
	}
	return t.changed
}

// at returns what a path holds in a known tree. A path that no comparison has
// is the same in all trees, and is given as empty.
func (c *contents) at(tree effect.Tree, path effect.FileName) effect.Content {
	if content, ok := c.changed(tree)[path]; ok {
		return content
	}
	return c.inFirst[path]
}

// diff returns, sorted, the paths in which two known trees differ.
func (c *contents) diff(from, to effect.Tree) []effect.FileName {
	var paths []effect.FileName
	for _, tree := range []effect.Tree{from, to} {
		for path := range c.changed(tree) {
			if c.at(from, path) != c.at(to, path) {
				paths = append(paths, path)
			}
		}
	}
	return sortedSet(paths)
}

func sortedSet[S ~string](items []S) []S {
	slices.Sort(items)
	return slices.Compact(items)
}
