package local

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"dzplan/compiler/ir"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/history"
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

	b := &workBuilder{ctx: ctx, trees: trees, Work: Work{Texts: map[string]string{}}}
	if in := f.history.Instances[stage]; stage == "" {
		b.run(&f.history)
	} else if in != nil && in.Ended != nil {
		b.stage(in)
	}
	slices.Sort(b.Authors)
	b.Authors = slices.Compact(b.Authors)
	return b.Work, b.err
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

	b := &workBuilder{ctx: ctx, trees: trees, Work: Work{Texts: map[string]string{}}}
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
	err   error
}

func (b *workBuilder) run(h *history.History) {
	var last effect.Tree
	var lastSeq history.Seq
	consider := func(t effect.Tree, seq history.Seq) {
		if t != "" && seq > lastSeq {
			last, lastSeq = t, seq
		}
	}
	for _, in := range h.Order {
		if in.Workspace != "" {
			continue // an apply stage records the part that reached the project
		}
		b.addAuthors(in)
		for _, call := range in.Calls {
			if call.Called != nil {
				consider(call.Called.Tree, call.Seq)
			}
		}
		if in.Ended == nil {
			continue
		}
		consider(in.Ended.Tree, in.EndSeq)
		if applied := in.Ended.Applied; applied != nil {
			for _, p := range applied.Patches {
				b.Authors = append(b.Authors, p.Authors...)
				if applied.Branch != "" {
					b.diff(string(p.Workspace)+".patch", p.Base, p.Tree, nil)
				}
			}
		}
	}
	b.diff(changesTitle, h.Opened.Base, last, nil)
}

func (b *workBuilder) stage(in *history.Instance) {
	switch ended := in.Ended; {
	case ended.Review != nil:
		b.reviewed(ended)
	case ended.Patch != nil:
		b.Authors = ended.Patch.Authors
		b.diff(changesTitle, ended.Patch.Base, ended.Patch.Tree, nil)
	case ended.Applied != nil:
		b.diff(changesTitle, ended.Before, ended.Tree, nil)
	case len(in.Writes) > 0:
		b.addAuthors(in)
		b.diff(changesTitle, in.Before, ended.Tree, in.Writes)
	}
}

func (b *workBuilder) reviewed(ended *history.Ended) {
	r := ended.Review
	b.Authors = r.Authors
	from := r.From
	if r.Since != "" {
		from = b.revision(r.Since)
	}
	b.diff(changesTitle, from, ended.Tree, r.Covers)
	if r.Asked == nil {
		return
	}
	b.Prompt, b.MinGrade = r.Asked.Prompt, r.Asked.MinGrade
	for _, text := range r.Asked.Texts {
		if text.Patch != nil {
			b.diff(text.Name, text.Patch.Base, text.Patch.Tree, r.Covers)
		} else if text.Text != "" {
			b.Texts[text.Name] = text.Text
		}
	}
}

// addAuthors adds the families of the calls that changed a file, or may have.
func (b *workBuilder) addAuthors(in *history.Instance) {
	for _, call := range in.Calls {
		switch called := call.Called; {
		case len(in.Writes) == 0:
		case called == nil || called.Lost:
			b.Authors = append(b.Authors, call.Route.Families()...)
		case len(called.Wrote) > 0:
			b.Authors = append(b.Authors, called.Families...)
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

func (b *workBuilder) diff(title string, from, to effect.Tree, covers []string) {
	if from == "" || to == "" || from == to || b.err != nil {
		return
	}
	var text boundedText
	b.err = b.trees.Diff(b.ctx, &text, from, to, covers)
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
