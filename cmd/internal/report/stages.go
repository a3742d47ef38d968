package report

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"dzplan/cmd/internal/humanize"
	"dzplan/internal/kind"
	"dzplan/runtime/run"
)

const (
	maxText    = 32 << 10 // bytes of one prompt, reply or output
	minText    = 512
	textBudget = 4 << 20 // bytes of all of them, while each keeps minText
	maxDiffs   = 40      // stages with a diff of their own
	maxFiles   = 200     // named for one stage
	fewItems   = 24      // a fanout with more is folded
	fewReviews = 12      // with more, those that passed without findings are only counted
)

// An entry is the part of the page about one stage.
type entry struct {
	*run.Stage
	ID                 string // its anchor
	Word, Detail, Took string
	Open               bool

	Named     []string // of its files
	MoreFiles int
	Texts     []text
	Diffs     []diff
	Inside    []*entry
}

// A text is the start of a prompt, reply or output.
type text struct {
	Title, Body string
	Part        string // for show --part, if Body is not all of it
}

type entryBuilder struct {
	*page
	ctx          context.Context
	limit, diffs int
}

func (p *page) addEntries(ctx context.Context) {
	texts := 1
	for s := range p.All() {
		if s.Tries > 0 {
			texts += 2
		}
	}
	b := &entryBuilder{page: p, ctx: ctx, limit: min(max(textBudget/texts, minText), maxText)}
	p.Entries = b.block(p.Stages)
	if b.diffs > maxDiffs {
		p.Gaps = append(p.Gaps,
			fmt.Sprintf("Of %d stages that changed files, the first %d have their own diff here; "+
				"`dzplan show %s ADDR --part diff` prints any.", b.diffs, maxDiffs, p.ID))
	}
}

// block returns the entries of stages. A round or item has no entry of its own
// unless it has a failure.
func (b *entryBuilder) block(stages []*run.Stage) (entries []*entry) {
	for _, s := range stages {
		if isRoundOrItem(s) && s.Failure == nil {
			entries = append(entries, b.block(s.Stages)...)
		} else {
			entries = append(entries, b.entry(s))
		}
	}
	return entries
}

func isRoundOrItem(s *run.Stage) bool { return s.Kind == run.Round || s.Kind == run.Item }

func (b *entryBuilder) entry(s *run.Stage) *entry {
	e := &entry{Stage: s, ID: fmt.Sprint("stage-", len(b.entries)), Took: humanize.Between(s.StartedAt, s.EndedAt)}
	b.entries[s] = e
	e.Word, e.Detail = humanize.Status(s)
	e.Named = s.Files[:min(len(s.Files), maxFiles)]
	e.MoreFiles = len(s.Files) - len(e.Named)
	e.Texts = b.texts(s)
	if len(s.Files) > 0 && !kind.Of(s.Kind).Polls && b.Archive != nil {
		b.diffs++
		if b.diffs <= maxDiffs {
			e.Diffs = b.page.diffs(b.ctx, s.Address, maxStageLines)
		}
	}
	e.Inside = b.block(s.Stages)
	e.Open = len(s.Stages) > 0 && len(s.Stages) <= fewItems
	return e
}

// texts returns the prompt and reply of a stage's last call, or an excerpt of its
// command's output.
func (b *entryBuilder) texts(s *run.Stage) (texts []text) {
	add := func(title, part, body string) {
		if len(body) <= b.limit {
			part = ""
		}
		if body != "" {
			texts = append(texts, text{title, strings.ToValidUTF8(body[:min(len(body), b.limit)], ""), part})
		}
	}
	if s.Exit != nil {
		add("Its output, shortened", "stdout", s.Exit.Log[max(len(s.Exit.Log)-b.limit-1, 0):])
	}
	if len(s.Attempts) == 0 {
		return texts
	}
	reply := s.Text
	if b.Archive != nil {
		logs, err := b.Archive.Logs(b.ID, s.Address)
		b.noteGap("Some logs", err)
		if n := len(logs); n > 0 {
			add("Prompt", "prompt", b.head(logs[n-1].Prompt))
			if reply == "" { // one that was refused
				reply = b.head(logs[n-1].Reply)
			}
		}
	}
	add("Reply", "reply", reply)
	return texts
}

// head reads enough of a file to tell whether it is over the limit.
func (b *entryBuilder) head(path string) string {
	if path == "" {
		return ""
	}
	var start []byte
	f, err := os.Open(path)
	if err == nil {
		defer f.Close()
		start, err = io.ReadAll(io.LimitReader(f, int64(b.limit)+1))
	}
	b.noteGap("Some logs", err)
	return string(start)
}

// noteGap notes the first error that keeps something off the page.
func (p *page) noteGap(what string, err error) {
	what += " cannot be read: "
	if err != nil && !slices.ContainsFunc(p.Gaps, func(gap string) bool { return strings.HasPrefix(gap, what) }) {
		p.Gaps = append(p.Gaps, what+humanize.FirstLine(err.Error()))
	}
}

func (p *page) addReviews() {
	for s := range p.All() {
		if s.Verdict != nil {
			p.Reviews = append(p.Reviews, p.entries[s])
		}
	}
	if all := len(p.Reviews); all > fewReviews {
		p.Reviews = slices.DeleteFunc(p.Reviews, func(e *entry) bool {
			return e.State == run.StageOK && len(e.Verdict.Findings) == 0
		})
		p.CleanReviews = all - len(p.Reviews)
	}
}
