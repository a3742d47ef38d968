package tree

// Files travel between machines as they are on disk, but a branch holds them as
// git would store them. Git's own conversions, such as of line ends, need only
// the tree's .gitattributes. A filter needs a program and often a key, which the
// machine that makes the commit may not have.

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"dzplan/runtime/internal/effect"
	"dzplan/runtime/run"
)

// A converter passes files between the two forms.
type converter struct {
	objects
	autoCRLF string // core.autocrlf where the run began
}

func (r *Remote) converter(start Start) converter { return converter{r.objects, start.AutoCRLF} }

// ConvertAs has the checkout's git take line ends as the run's first checkout did,
// until its next Reset. A stage's git would otherwise find every file changed.
func (c *Checkout) ConvertAs(ctx context.Context, autoCRLF string) (err error) {
	if autoCRLF != "" {
		_, err = c.repo.run(ctx, "config", "core.autocrlf", autoCRLF)
	}
	return err
}

// checkIn makes in a commit's tree a step that was taken on disk.
func (c converter) checkIn(ctx context.Context, stored effect.Tree, step Step) (effect.Tree, error) {
	changes, err := c.changes(ctx, step.From, step.To)
	if err == nil && len(changes) > 0 {
		changes, err = c.withSubmodules(ctx, stored, step.To, changes)
	}
	files, others := split(changes)
	if err == nil {
		stored, err = c.edit(ctx, stored, others)
	}
	if err != nil || len(files) == 0 {
		return stored, err
	}
	err = c.within(ctx, stored, func(g git) error {
		if err := c.unpack(ctx, g.dir, files); err != nil {
			return err
		}
		_, err := g.feed(ctx, strings.Join(pathsOf(files), "\x00"), "update-index", "--add", "--replace", "-z", "--stdin")
		id, writeErr := g.writeTree(ctx)
		stored = effect.Tree(id)
		return cmp.Or(err, writeErr)
	})
	return stored, err
}

// withSubmodules adds to some changes all files of each submodule that they touch.
// No link can name its new contents, so a commit holds it as a plain directory.
func (c converter) withSubmodules(ctx context.Context, stored, onDisk effect.Tree, changes []change) ([]change, error) {
	links, err := c.changes(ctx, emptyTree, stored)
	links = slices.DeleteFunc(links, func(link change) bool {
		return link.new.Mode != submodule || !slices.ContainsFunc(changes, insideOf(link))
	})
	if err != nil || len(links) == 0 {
		return changes, err
	}
	files, err := c.changes(ctx, emptyTree, onDisk)
	for _, link := range links {
		changes = append(slices.DeleteFunc(changes, insideOf(link)), change{path: link.path})
		changes = append(changes, slices.DeleteFunc(slices.Clone(files), func(f change) bool { return !insideOf(link)(f) })...)
	}
	return changes, err
}

// insideOf returns a test for the changes below a submodule's path.
func insideOf(link change) func(change) bool {
	return func(c change) bool { return strings.HasPrefix(c.path, link.path+"/") }
}

// checkOut makes among files on disk a step between two commits' trees. A
// submodule's commit is not here, so where its link moves, its files stay.
func (c converter) checkOut(ctx context.Context, onDisk effect.Tree, step Step) (effect.Tree, error) {
	changes, err := c.changes(ctx, step.From, step.To)
	files, others := split(slices.DeleteFunc(changes, func(ch change) bool { return ch.new.Mode == submodule }))
	if err == nil && len(files) > 0 {
		err = c.within(ctx, step.To, func(g git) error {
			_, err := g.feed(ctx, strings.Join(pathsOf(files), "\x00"), "checkout-index", "-z", "--stdin")
			entries, lookErr := c.look(ctx, g.dir, pathsOf(files))
			for i, f := range files {
				files[i].new = entries[f.path]
			}
			return cmp.Or(err, lookErr)
		})
	}
	if err != nil {
		return "", err
	}
	return c.edit(ctx, onDisk, slices.Concat(others, files))
}

// split tells the changes that leave a file from deletions and links.
func split(changes []change) (files, others []change) {
	for _, ch := range changes {
		if ch.new.Mode.isFile() {
			files = append(files, ch)
		} else {
			others = append(others, ch)
		}
	}
	return files, others
}

// within calls use with a git that has an empty directory, and a tree as its index.
func (c converter) within(ctx context.Context, t effect.Tree, use func(git) error) error {
	g := c.withSettings("core.autocrlf=" + cmp.Or(c.autoCRLF, "false"))
	index, err := newScratchIndex(ctx, c.objects, g, string(t))
	if err != nil {
		return err
	}
	defer index.close()
	return use(index.git)
}

func pathsOf(changes []change) []string {
	paths := make([]string, len(changes))
	for i, c := range changes {
		paths[i] = c.path
	}
	return paths
}

// refuseFilters refuses a checkout, or a repository within it, where a filter
// may be what keeps a file's content off the remote. LFS hides nothing.
func (r *repository) refuseFilters(ctx context.Context, environ []string) error {
	listing, err := r.run(ctx, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
	if err != nil {
		return err
	}
	filters, err := r.feed(ctx, listing, "check-attr", "-z", "--stdin", "filter")
	if err != nil {
		return err
	}
	settings, err := r.config(ctx, `^filter\.`)
	if err != nil {
		return err
	}
	for record := range slices.Chunk(records(filters), 3) {
		path, filter := filepath.Join(r.dir, record[0]), record[2]
		setsItUp := func(s setting) bool { return strings.HasPrefix(s.name, "filter."+filter+".") }
		if filter != "lfs" && slices.ContainsFunc(settings, setsItUp) {
			return run.Failf(run.BadUsage, "%q goes through the git filter %q, and a run on many machines would push it unfiltered; "+
				"use `dzplan run`, or a clone in which that filter is not set up", path, filter)
		}
		if !exists(filepath.Join(path, ".git")) {
			continue
		}
		inner, err := findRepository(path, environ)
		if inner != nil && inner.dir == path {
			err = inner.refuseFilters(ctx, environ)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
