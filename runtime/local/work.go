package local

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"dzplan/compiler/ir"
	"dzplan/internal/glob"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/internal/prompt"
	"dzplan/runtime/internal/provenance"
	"dzplan/runtime/internal/snapshot"
	"dzplan/runtime/run"
)

// Work is something that can be reviewed.
type Work struct {
	Texts   map[string]string // diffs and replies, by title; none is empty
	Authors []string          // the families that the record shows to have written it

	// What a review that left a debt was asked.
	Prompt, MinGrade string
}

// Only returns a host whose Work and Diff show just the changed files that selects accepts.
func (h *Host) Only(selects func(path string) bool) *Host {
	narrowed := *h
	narrowed.only = selects
	return &narrowed
}

// Work returns what a run changed in the project. Given a stage, it returns what
// that changed or, for a review, looked at.
func (h *Host) Work(ctx context.Context, id string, stage ir.Address) (Work, error) {
	f, err := h.existing(id)
	if err == nil {
		err = h.load(f, f.history.Add)
	}
	if err != nil {
		return Work{}, err
	}
	trees, err := snapshot.Open(snapshot.Config{Root: h.root, RunDir: f.dir, RunID: id, Environ: h.environ})
	if err != nil {
		return Work{}, err
	}
	defer trees.Close()

	b := &workBuilder{ctx: ctx, trees: trees, only: h.only, Work: Work{Texts: map[string]string{}}}
	b.index, err = completeIndex(ctx, trees, &f.history)
	if err != nil {
		return Work{}, err
	}

	if in := f.history.Instances[stage]; stage == "" {
		b.run(&f.history)
	} else if owed := b.index.OwedReviews()[stage]; owed != nil { // it may have been withdrawn
		b.reviewed(owed)
	} else if in != nil && in.Ended != nil {
		b.stage(in)
	}
	slices.Sort(b.Authors)
	b.Authors = slices.Compact(b.Authors)
	return b.Work, b.err
}

// completeIndex returns the index of a history, after adding in memory the comparisons
// that a run lacks if it was killed, or is of the first release.
func completeIndex(ctx context.Context, trees *snapshot.Store, h *history.History) (*provenance.Index, error) {
	index := provenance.Of(h)
	comparisons, err := trees.ComparePairs(ctx, index.ToCompare())
	if err != nil {
		return nil, err
	}
	h.Apply(history.Fact{Compared: comparisons})
	index.Update()
	return index, nil
}

// Diff returns the project's change from one git revision to another or, if to
// is "", to its files as they are, untracked ones included.
func (h *Host) Diff(ctx context.Context, from, to string) (_ string, err error) {
	scratch, err := os.MkdirTemp("", "dzplan-diff-")
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	trees, err := snapshot.Open(snapshot.Config{Root: h.root, RunDir: scratch, Environ: h.environ})
	if err != nil {
		return "", err
	}
	defer trees.Close()

	b := &workBuilder{ctx: ctx, trees: trees, only: h.only, Work: Work{Texts: map[string]string{}}}
	before, after := b.revision(from), b.revision(to)
	b.diff(changesTitle, before, after, nil)
	return b.Texts[changesTitle], b.err
}

const changesTitle = "changes.diff"

// A workBuilder builds a Work, and keeps its first error.
type workBuilder struct {
	Work
	ctx   context.Context
	trees *snapshot.Store
	index *provenance.Index
	only  func(path string) bool // see Host.Only
	err   error
}

func (b *workBuilder) run(h *history.History) {
	for _, in := range h.Order {
		if in.Ended == nil || in.Ended.Applied == nil || in.Ended.Applied.Branch == "" {
			continue
		}
		for _, p := range in.Ended.Applied.Patches {
			b.patch(string(p.Workspace)+".patch", p.Patch)
		}
	}
	b.change("", b.index.Base(""), b.index.Latest(""), nil, 0)
}

func (b *workBuilder) stage(in *history.Instance) {
	switch ended := in.Ended; {
	case ended.Review != nil:
		b.reviewed(ended)
	case ended.Patch != nil:
		b.patch(changesTitle, ended.Patch.Patch)
	case ended.Applied != nil:
		b.change(in.Workspace, ended.Before, ended.Tree, nil, in.StartSeq)
	case len(in.Writes) > 0:
		b.change(in.Workspace, in.Before, ended.Tree, in.Writes, in.StartSeq)
	}
}

func (b *workBuilder) patch(title string, p effect.Patch) {
	b.Authors = append(b.Authors, b.index.AuthorsOfPatch(p).Families...)
	b.diff(title, p.Base, p.Tree, nil)
}

// change adds a workspace's diff within covers, and who wrote it from a fact on.
func (b *workBuilder) change(workspace ir.Address, from, to effect.Tree, covers []string, since history.Seq) {
	paths, _ := b.index.Diff(from, to)
	if covers != nil {
		paths = glob.Within(covers, paths)
	}
	b.Authors = append(b.Authors, b.index.AuthorsOf(workspace, paths, since).Families...)
	b.diff(changesTitle, from, to, prompt.Selection(effect.Attachment{}, covers))
}

func (b *workBuilder) reviewed(ended *history.Ended) {
	r := ended.Review
	b.Authors = r.Authors
	from := r.From
	if from == "" && r.Since != "" { // the first release did not record its tree
		from = b.revision(r.Since)
	}
	b.diff(changesTitle, from, ended.Tree, prompt.Selection(effect.Attachment{}, r.Covers))
	if r.Asked == nil {
		return
	}
	b.Prompt = r.Asked.Prompt
	b.MinGrade = r.Asked.MinGrade
	for _, text := range r.Asked.Texts {
		if text.Patch != nil {
			b.diff(text.Name, text.Patch.Base, text.Patch.Tree, prompt.Selection(text, r.Covers))
		} else if text.Text != "" {
			b.Texts[text.Name] = text.Text
		}
	}
}

func (b *workBuilder) revision(name string) (t effect.Tree) {
	var err error
	if name == "" {
		t, err = b.trees.Snapshot(b.ctx, "")
	} else {
		t, err = b.trees.Revision(b.ctx, "", name)
	}
	b.err = cmp.Or(b.err, err)
	return t
}

func (b *workBuilder) diff(title string, from, to effect.Tree, selects func(effect.FileName) bool) {
	if from == "" || to == "" || from == to || b.err != nil {
		return
	}
	if inPart := selects; b.only != nil {
		selects = func(file effect.FileName) bool { return (inPart == nil || inPart(file)) && b.only(string(file)) }
	}
	var text boundedText
	b.err = b.trees.Diff(b.ctx, &text, from, to, selects)
	if text.over {
		b.err = run.Failf(run.ValueTooLarge, "the diff is over %d MiB", effect.MaxValue>>20)
	}
	if text.Len() > 0 {
		b.Texts[title] = strings.ToValidUTF8(text.String(), "\uFFFD")
	}
}

type boundedText struct {
	builder strings.Builder
	over    bool
}

func (t *boundedText) Len() int       { return t.builder.Len() }
func (t *boundedText) String() string { return t.builder.String() }

func (t *boundedText) Write(p []byte) (int, error) {
	t.over = t.over || t.Len()+len(p) > effect.MaxValue
	if t.over {
		return len(p), nil
	}
	return t.builder.Write(p)
}
