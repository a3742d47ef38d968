package snapshot

// A link that is part of the project may hold an absolute path into the user's checkout.
// In a copy it is replaced by a link into the copy, and a record in the copy's git
// directory lets each snapshot store the original in its place.

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/git"
	"dzplan/runtime/internal/recordfile"
)

// A Copy is a directory in which stages run in place of the user's checkout: a
// workspace's worktree, or a worker's checkout.
type Copy struct {
	lister   lister
	origin   *git.Repository // the user's checkout
	repo     *git.Repository
	record   redirects
	settings []string // the agent settings that were copied in, from the top
}

// NewCopy returns repo as a copy of origin.
func NewCopy(o git.Objects, origin, repo *git.Repository, environ []string) *Copy {
	return &Copy{lister: lister{environ: environ, objects: o, own: &ownOutput{}}, origin: origin, repo: repo}
}

// redirects is the record of what led from a copy into the user's checkout.
type redirects struct {
	Links        []redirectedLink  `json:"links,omitempty"`
	Unredirected []effect.FileName `json:"unredirected,omitempty"` // carried files that still lead there
}

type redirectedLink struct {
	Path     effect.FileName `json:"path"` // from the top
	Original effect.FileName `json:"original"`
	Target   effect.FileName `json:"target"`
}

func redirectsFile(r *git.Repository) string { return filepath.Join(r.GitDir, "dzplan-redirects.json") }

func readRedirects(r *git.Repository) (redirects, error) {
	record, err := recordfile.Read[redirects](redirectsFile(r))
	if record == nil {
		return redirects{}, err
	}
	return *record, err
}

// relocation returns the one for files that come from a checkout, which may itself be a copy.
func (c *Copy) relocation(from *git.Repository) relocation {
	return relocation{from: slices.Compact([]string{from.Dir, c.origin.Dir}), to: c.repo.Dir}
}

// Redirect points the links among files, which are named from the top, at the copy. It
// is the last step in making a copy, and must be repeated if its git directory is replaced.
func (c *Copy) Redirect(ctx context.Context, files []git.Change) error {
	r := c.relocation(c.origin)
	for _, f := range files {
		if f.New.Mode != git.Symlink {
			continue
		}
		file := filepath.Join(c.repo.Dir, f.Path)
		original, _ := os.Readlink(file) // a patch may have replaced it
		rest, ok := r.inside(original)
		if !ok {
			continue
		}
		link := redirectedLink{effect.FileName(f.Path), effect.FileName(original), effect.FileName(r.to + rest)}
		c.record.Links = append(c.record.Links, link)
		if err := replaceLink(file, link.Target); err != nil {
			return err
		}
	}
	if err := errors.Join(c.hideLinksFromGit(ctx), c.excludeSettings()); err != nil {
		return err
	}
	if len(c.record.Links)+len(c.record.Unredirected) == 0 {
		return nil
	}
	return recordfile.Write(redirectsFile(c.repo), &c.record)
}

// hideLinksFromGit keeps `git status` clean, and `git reset --hard` from putting the originals back.
func (c *Copy) hideLinksFromGit(ctx context.Context) error {
	if len(c.record.Links) == 0 {
		return nil
	}
	listing, err := c.repo.Run(ctx, "ls-files", "-z")
	if err != nil {
		return err
	}
	redirected := map[string]bool{}
	for _, link := range c.record.Links {
		redirected[string(link.Path)] = true
	}
	names := slices.DeleteFunc(git.Records(listing), func(name string) bool { return !redirected[name] })
	_, err = c.repo.RunWithInput(ctx, strings.Join(names, "\x00"), "update-index", "--skip-worktree", "-z", "--stdin")
	return err
}

// RestoreLinks puts back the originals of the links that are still as Redirect left them.
func (c *Copy) RestoreLinks() (err error) {
	for _, link := range c.record.Links {
		file := filepath.Join(c.repo.Dir, string(link.Path))
		if target, _ := os.Readlink(file); target == string(link.Target) {
			err = errors.Join(err, replaceLink(file, link.Original))
		}
	}
	c.record.Links = nil
	return err
}

func replaceLink(file string, target effect.FileName) error {
	if err := os.Remove(file); err != nil {
		return err
	}
	return os.Symlink(string(target), file)
}

// originalLinks returns a function that gives the target that a snapshot of a copy
// stores for a link. A redirected link that has been moved gets its original too.
func originalLinks(r *git.Repository) func(name, target string) (string, error) {
	return func(name, target string) (string, error) {
		record, err := readRedirects(r)
		original := target
		for _, link := range record.Links {
			if string(link.Target) == target && (original == target || string(link.Path) == r.Prefix+name) {
				original = string(link.Original)
			}
		}
		return original, err
	}
}
