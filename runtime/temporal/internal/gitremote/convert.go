package gitremote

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
	"dzplan/runtime/internal/fsutil"
	"dzplan/runtime/internal/git"
	"dzplan/runtime/internal/workdir"
	"dzplan/runtime/run"
)

// A converter passes files between the two forms.
type converter struct {
	git.Objects
	autoCRLF string // core.autocrlf where the run began
}

func (r *Remote) converter(start Start) converter { return converter{r.objects, start.AutoCRLF} }

// ConvertAs has the checkout's git take line ends as the run's first checkout did,
// until its next Reset. A stage's git would otherwise find every file changed.
func (c *Checkout) ConvertAs(ctx context.Context, autoCRLF string) (err error) {
	if autoCRLF != "" {
		_, err = c.repo.Run(ctx, "config", "core.autocrlf", autoCRLF)
	}
	return err
}

// checkIn applies a step between two on-disk trees to a tree in its stored form.
func (c converter) checkIn(ctx context.Context, stored effect.Tree, step Step) (effect.Tree, error) {
	changes, err := c.Changes(ctx, step.From, step.To)
	if err == nil && len(changes) > 0 {
		changes, err = c.withSubmodules(ctx, stored, step.To, changes)
	}
	files, others := splitFiles(changes)
	if err == nil {
		stored, err = c.Edit(ctx, stored, others)
	}
	if err != nil || len(files) == 0 {
		return stored, err
	}
	err = c.withScratchIndex(ctx, stored, func(g git.Runner) error {
		if err := workdir.Unpack(ctx, c.Objects, g.Dir, files); err != nil {
			return err
		}
		_, err := g.RunWithInput(ctx, strings.Join(pathsOf(files), "\x00"), "update-index", "--add", "--replace", "-z",
			"--stdin")
		id, writeErr := g.WriteTree(ctx)
		stored = effect.Tree(id)
		return cmp.Or(err, writeErr)
	})
	return stored, err
}

// withSubmodules adds to some changes all files of each submodule that they touch.
// No link can name its new contents, so a commit holds it as a plain directory.
func (c converter) withSubmodules(
	ctx context.Context, stored, onDisk effect.Tree, changes []git.Change,
) ([]git.Change, error) {
	links, err := c.Changes(ctx, git.EmptyTree, stored)
	links = slices.DeleteFunc(links, func(link git.Change) bool {
		return link.New.Mode != git.Submodule || !slices.ContainsFunc(changes, insideOf(link))
	})
	if err != nil || len(links) == 0 {
		return changes, err
	}
	files, err := c.Changes(ctx, git.EmptyTree, onDisk)
	for _, link := range links {
		changes = append(slices.DeleteFunc(changes, insideOf(link)), git.Change{Path: link.Path})
		for _, f := range files {
			if insideOf(link)(f) {
				changes = append(changes, f)
			}
		}
	}
	return changes, err
}

// insideOf returns a test for the changes below a submodule's path.
func insideOf(link git.Change) func(git.Change) bool {
	return func(c git.Change) bool { return strings.HasPrefix(c.Path, link.Path+"/") }
}

// checkOut applies a step between two stored trees to a tree in its on-disk form. A
// submodule's commits are not available, so its files stay when its link changes.
func (c converter) checkOut(ctx context.Context, onDisk effect.Tree, step Step) (effect.Tree, error) {
	changes, err := c.Changes(ctx, step.From, step.To)
	changes = slices.DeleteFunc(changes, func(ch git.Change) bool { return ch.New.Mode == git.Submodule })
	files, others := splitFiles(changes)
	if err == nil && len(files) > 0 {
		err = c.withScratchIndex(ctx, step.To, func(g git.Runner) error {
			_, err := g.RunWithInput(ctx, strings.Join(pathsOf(files), "\x00"), "checkout-index", "-z", "--stdin")
			entries, lookErr := workdir.StoreFiles(ctx, c.Objects, g.Dir, pathsOf(files))
			for i, f := range files {
				files[i].New = entries[f.Path]
			}
			return cmp.Or(err, lookErr)
		})
	}
	if err != nil {
		return "", err
	}
	return c.Edit(ctx, onDisk, slices.Concat(others, files))
}

// splitFiles separates the changes that result in a regular file from deletions and links.
func splitFiles(changes []git.Change) (files, others []git.Change) {
	for _, ch := range changes {
		if ch.New.Mode.IsFile() {
			files = append(files, ch)
		} else {
			others = append(others, ch)
		}
	}
	return files, others
}

// withScratchIndex calls use with a git that has an empty directory, and a tree as its index.
func (c converter) withScratchIndex(ctx context.Context, t effect.Tree, use func(git.Runner) error) error {
	g := c.WithSettings("core.autocrlf=" + cmp.Or(c.autoCRLF, "false"))
	index, err := workdir.NewScratchIndex(ctx, c.Objects, g, string(t))
	if err != nil {
		return err
	}
	defer index.Close()
	return use(index.Runner)
}

func pathsOf(changes []git.Change) []string {
	paths := make([]string, len(changes))
	for i, c := range changes {
		paths[i] = c.Path
	}
	return paths
}

// rejectFilters refuses a checkout, or a repository within it, where a filter
// may be what keeps a file's content off the remote. LFS hides nothing.
func rejectFilters(ctx context.Context, r *git.Repository, environ []string) error {
	listing, err := r.Run(ctx, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
	if err != nil {
		return err
	}
	filters, err := r.RunWithInput(ctx, listing, "check-attr", "-z", "--stdin", "filter")
	if err != nil {
		return err
	}
	settings, err := r.Config(ctx, `^filter\.`)
	if err != nil {
		return err
	}
	for record := range slices.Chunk(git.Records(filters), 3) {
		path := filepath.Join(r.Dir, record[0])
		filter := record[2]
		setsItUp := func(s git.Setting) bool { return strings.HasPrefix(s.Name, "filter."+filter+".") }
		if filter != "lfs" && slices.ContainsFunc(settings, setsItUp) {
			return run.Failf(run.BadUsage, "%q goes through the git filter %q, "+
				"and a run on many machines would push it unfiltered; "+
				"use `dzplan run`, or a clone in which that filter is not set up", path, filter)
		}
		if !fsutil.Exists(filepath.Join(path, ".git")) {
			continue
		}
		inner, err := git.FindRepository(path, environ)
		if inner != nil && inner.Dir == path {
			err = rejectFilters(ctx, inner, environ)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
