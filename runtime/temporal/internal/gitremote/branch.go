package gitremote

// A run on many machines begins with a checkout's files and ends as a branch.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/fsutil"
	"dzplan/runtime/internal/git"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/internal/inherit"
	"dzplan/runtime/internal/snapshot"
	"dzplan/runtime/internal/workdir"
	"dzplan/runtime/run"
)

// A Position is what a checkout holds: its files, and its last commit, if any.
type Position struct {
	Tree effect.Tree `json:"tree"`
	Head string      `json:"head,omitempty"`
}

// A Step is a change, as the trees before and after it.
type Step struct {
	From effect.Tree `json:"from"`
	To   effect.Tree `json:"to"`
}

// A Start is the checkout from which a run began.
type Start struct {
	Position

	// Stored is Tree as a commit would hold it: with submodules as links, and
	// with the files that a sparse checkout leaves out.
	Stored effect.Tree `json:"stored"`

	AutoCRLF string `json:"autocrlf,omitempty"` // the checkout's core.autocrlf

	Inherited history.Inherited `json:"inherited,omitzero"` // from the project's local runs
}

// Branch returns the name of the branch in which the run ends.
func (s RunRefs) Branch() string { return "dzplan/" + s.run }

// Begin pushes the files of the checkout at root, uncommitted work included, and
// some files stored with StoreFile.
func (s RunRefs) Begin(
	ctx context.Context, root string, filter snapshot.SecretFilter, files []string,
) (start Start, err error) {
	project, err := git.FindRepository(root, s.environ)
	switch {
	case err != nil:
		return start, err
	case project == nil:
		return start, run.Failf(run.NotARepository,
			"a run on many machines needs a git repository, and %q is not in one", root)
	case project.Prefix != "":
		return start, run.Failf(run.BadUsage, "a run on many machines takes a whole repository; use --project %s",
			project.Dir)
	}
	start.Head, err = project.Resolve(ctx, "HEAD")
	if err != nil {
		return start, err
	}
	if len(start.Head) > len(git.EmptyTree) {
		return start, run.Failf(run.BadUsage, "a run on many machines needs a repository with SHA-1 object names")
	}
	start.AutoCRLF, _, err = project.Query(ctx, "config", "--type=bool-or-str", "core.autocrlf")
	if err := cmp.Or(err, rejectFilters(ctx, project, s.environ)); err != nil {
		return start, err
	}
	err = errors.Join(
		project.ShareObjects(&git.Repository{GitDir: s.objects.Dir}),
		os.RemoveAll(filepath.Join(s.objects.Dir, "shallow")),
		fsutil.CopyFile(filepath.Join(project.CommonDir, "shallow"), filepath.Join(s.objects.Dir, "shallow")),
	)
	if err != nil {
		return start, err
	}
	store, err := snapshot.Open(snapshot.Config{
		Root: root, RunDir: filepath.Join(s.objects.Dir, "run"), Environ: s.environ, ObjectsDir: s.objects.Dir,
	})
	if err != nil {
		return start, err
	}
	defer store.Close()
	committed, err := store.Revision(ctx, "", "HEAD")
	if err != nil {
		return start, err
	}
	start.Tree, err = store.Snapshot(ctx, "")
	if err != nil {
		return start, err
	}
	uncommitted := Step{committed, start.Tree}
	if err := s.CheckSecrets(ctx, filter, uncommitted); err != nil {
		return start, err
	}
	head, err := treeOf(ctx, s.objects, start.Head)
	if err != nil {
		return start, err
	}
	start.Stored, err = s.converter(start).checkIn(ctx, head, uncommitted)
	if err != nil {
		return start, err
	}
	start.Inherited, err = inherit.Find(ctx, store, start.Tree)
	if err != nil {
		return start, err
	}
	trees := []effect.Tree{start.Tree, start.Stored, start.Inherited.Without}
	objects := ObjectSet{Trees: trees, Commits: []string{start.Head}, Files: files}
	return start, s.push(ctx, start.Head, objects)
}

// applySteps makes the changes of each step in a tree. Where two change one file,
// the later wins, as it would on a disk.
func applySteps(ctx context.Context, o git.Objects, t effect.Tree, steps ...Step) (effect.Tree, error) {
	for _, step := range steps {
		changes, err := o.Changes(ctx, step.From, step.To)
		if err == nil {
			t, err = o.Edit(ctx, t, changes)
		}
		if err != nil {
			return "", err
		}
	}
	return t, nil
}

// Merge applies the steps of stages that ran in parallel to a tree, and pushes the result.
func (s RunRefs) Merge(ctx context.Context, t effect.Tree, steps []Step) (effect.Tree, error) {
	needed := ObjectSet{Trees: []effect.Tree{t}}
	for _, step := range steps {
		needed.Trees = append(needed.Trees, step.From, step.To)
	}
	if err := s.Fetch(ctx, needed); err != nil {
		return "", err
	}
	merged, err := applySteps(ctx, s.objects, t, steps...)
	if err != nil {
		return "", err
	}
	return merged, s.Push(ctx, t, ObjectSet{Trees: []effect.Tree{merged}})
}

// A Publication is a run's files and its branch.
type Publication struct {
	Start Start    `json:"start"`
	Now   Position `json:"now"`
	Tip   string   `json:"tip,omitempty"` // where the run last left the branch
}

// Publish moves the run's branch to its last commit, with one more for any files
// that differ from that. It never overwrites a commit of somebody else's.
func (s RunRefs) Publish(ctx context.Context, p Publication, message string, at time.Time) (commit string, err error) {
	needed := ObjectSet{Trees: []effect.Tree{p.Start.Tree, p.Start.Stored, p.Now.Tree}, Commits: []string{p.Now.Head}}
	if err := s.Fetch(ctx, needed); err != nil {
		return "", err
	}
	files, err := s.converter(p.Start).checkIn(ctx, p.Start.Stored, Step{p.Start.Tree, p.Now.Tree})
	committed, treeErr := treeOf(ctx, s.objects, p.Now.Head)
	err = cmp.Or(err, treeErr)
	commit = p.Now.Head
	if err == nil && (files != committed || commit == "") {
		commit, err = commitTree(ctx, s.objects, files, p.Now.Head, message, at)
	}
	if err != nil {
		return "", err
	}
	switch tip, err := s.Tip(ctx, s.Branch()); {
	case err != nil || tip == commit:
		return commit, err
	case tip != "" && tip != p.Tip:
		return "", run.Failf(run.StorageFailed,
			"somebody pushed to %s while the run worked; resume the run to include their commits", s.Branch())
	default:
		ref := "refs/heads/" + s.Branch()
		lease := "--force-with-lease=" + ref + ":" + tip
		return commit, s.send(ctx, []string{lease}, commit+":"+ref, "+"+commit+":"+s.ref("commits", commit))
	}
}

// Adopt brings into the run's files the commits that others have pushed to its branch
// since it was published.
func (s RunRefs) Adopt(ctx context.Context, p Publication) (Publication, error) {
	tip, err := s.Tip(ctx, s.Branch())
	if err != nil || tip == "" || tip == p.Tip {
		return p, err
	}
	known := cmp.Or(p.Tip, p.Start.Head)
	needed := ObjectSet{Trees: []effect.Tree{p.Now.Tree}, Commits: []string{known}}
	if err := errors.Join(s.fetch(ctx, "refs/heads/"+s.Branch()), s.Fetch(ctx, needed)); err != nil {
		return p, err
	}
	from, fromErr := treeOf(ctx, s.objects, known)
	to, toErr := treeOf(ctx, s.objects, tip)
	if err := cmp.Or(fromErr, toErr); err != nil {
		return p, err
	}
	files, err := s.converter(p.Start).checkOut(ctx, p.Now.Tree, Step{from, to})
	if err == nil {
		err = s.Push(ctx, p.Now.Tree, ObjectSet{Trees: []effect.Tree{files}, Commits: []string{tip}})
	}
	return Publication{p.Start, Position{files, tip}, tip}, err
}

// PushCommitBranch sends a commit as a branch, and returns its name. Unless one is given, that is beside the run's own.
func (s RunRefs) PushCommitBranch(ctx context.Context, commit, name string) (string, error) {
	branch := cmp.Or(name, fmt.Sprintf("%s-%.7s", s.Branch(), commit))
	return branch, s.send(ctx, nil, commit+":refs/heads/"+branch)
}

// CheckSecrets refuses a step that adds a credential or a secret.
func (r *Remote) CheckSecrets(ctx context.Context, filter snapshot.SecretFilter, step Step) error {
	changes, err := r.objects.Changes(ctx, step.From, step.To)
	if err != nil || len(changes) == 0 {
		return err
	}
	places, err := filter.Find(ctx, r.objects, changes)
	if err != nil || len(places) == 0 {
		return err
	}
	return run.Failf(run.SecretInPatch, "nothing was sent to the git remote, since there is a credential in %s; "+
		"have git ignore the file, "+
		"or allow a fixture's path with `secrets { allow = [...] }` in dzplan.hcl", workdir.JoinLimited(places))
}
