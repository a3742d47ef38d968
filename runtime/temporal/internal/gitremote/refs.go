package gitremote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/fsutil"
	"dzplan/runtime/internal/git"
)

// RunRefs is the refs of one run on a remote.
type RunRefs struct {
	*Remote
	run string
}

// RunRefs returns the part of the remote that belongs to a run.
func (r *Remote) RunRefs(runID string) RunRefs { return RunRefs{r, runID} }

// An ObjectSet names objects to push or fetch together. Empty ids are skipped.
type ObjectSet struct {
	Trees   []effect.Tree
	Commits []string
	Files   []string
}

func (s RunRefs) ref(kind, id string) string { return "refs/dzplan/" + s.run + "/" + kind + "/" + id }

// FileRef returns the ref that holds a file.
func (s RunRefs) FileRef(id string) string { return s.ref("files", id) }

// An item is one member of an ObjectSet.
type item struct{ kind, id string }

func (p ObjectSet) items() (items []item) {
	add := func(kind, id string) {
		if it := (item{kind, id}); id != "" && id != EmptyFile && !slices.Contains(items, it) {
			items = append(items, it)
		}
	}
	for _, t := range p.Trees {
		add("trees", string(t))
	}
	for _, id := range p.Commits {
		add("commits", id)
	}
	for _, id := range p.Files {
		add("files", id)
	}
	return items
}

// Fetch fetches those of the objects that this machine lacks.
func (s RunRefs) Fetch(ctx context.Context, p ObjectSet) error {
	missing := func() (specs []string) {
		for _, it := range p.items() {
			ref := s.ref(it.kind, it.id)
			if !fsutil.Exists(filepath.Join(s.objects.Dir, ref)) { // our refs are never packed
				specs = append(specs, "+"+ref+":"+ref)
			}
		}
		return specs
	}
	if missing() == nil {
		return nil
	}
	s.refs.Lock()
	defer s.refs.Unlock()
	return s.fetch(ctx, missing()...)
}

// Read fetches a file and writes it to w.
func (s RunRefs) Read(ctx context.Context, w io.Writer, id string) error {
	if err := s.Fetch(ctx, ObjectSet{Files: []string{id}}); err != nil || id == EmptyFile {
		return err
	}
	return s.objects.Pipe(ctx, nil, w, "cat-file", "blob", id)
}

// Push pushes objects, whose trees were derived from a tree that the remote has.
// An empty set makes no connection.
func (s RunRefs) Push(ctx context.Context, from effect.Tree, p ObjectSet) error {
	return s.push(ctx, s.ref("trees", string(from)), p)
}

func (s RunRefs) push(ctx context.Context, parent string, p ObjectSet) error {
	var specs []string
	var updates strings.Builder
	for _, it := range p.items() {
		commit, err := s.wrap(ctx, parent, it)
		if err != nil {
			return err
		}
		specs = append(specs, "+"+commit+":"+s.ref(it.kind, it.id))
		fmt.Fprintf(&updates, "update %s %s\n", s.ref(it.kind, it.id), commit)
	}
	if specs == nil {
		return nil
	}
	if err := s.send(ctx, nil, specs...); err != nil {
		return err
	}
	s.refs.Lock()
	defer s.refs.Unlock()
	_, err := s.objects.RunWithInput(ctx, updates.String(), "update-ref", "--stdin")
	return err
}

// wrap returns a commit that holds an item, since hosting services accept refs only to commits.
func (s RunRefs) wrap(ctx context.Context, parent string, it item) (string, error) {
	const message = "Part of a dzplan run"
	epoch := time.Unix(0, 0)
	switch it.kind {
	case "trees":
		return commitTree(ctx, s.objects, effect.Tree(it.id), parent, message, epoch)
	case "files":
		t, err := s.objects.RunWithInput(ctx, "100644 blob "+it.id+"\tcontent\n", "mktree")
		commit, commitErr := commitTree(ctx, s.objects, effect.Tree(t), "", message, epoch)
		return commit, cmp.Or(err, commitErr)
	}
	return it.id, nil
}

// commitTree returns the same commit for the same arguments, on any machine.
func commitTree(
	ctx context.Context, o git.Objects, t effect.Tree, parent, message string, at time.Time,
) (string, error) {
	g := o.Runner
	for _, role := range []string{"GIT_AUTHOR", "GIT_COMMITTER"} {
		g = g.With(role+"_NAME=dzplan", role+"_EMAIL=dzplan@localhost",
			fmt.Sprintf("%s_DATE=@%d +0000", role, at.Unix()))
	}
	args := []string{"commit-tree", "-m", message, string(t)}
	if parent != "" {
		args = append(args, "-p", parent)
	}
	return g.Run(ctx, args...)
}

// treeOf returns a commit's tree, or the empty tree for no commit.
func treeOf(ctx context.Context, o git.Objects, commit string) (effect.Tree, error) {
	if commit == "" {
		return git.EmptyTree, nil
	}
	id, err := o.Resolve(ctx, commit+"^{tree}")
	if err == nil && id == "" {
		err = errors.New("the commit " + commit + " is not on this machine")
	}
	return effect.Tree(id), err
}
