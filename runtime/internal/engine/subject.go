package engine

import (
	"maps"
	"slices"

	"dzplan/internal/kind"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/history"
)

// A subject is what a review looks at.
type subject struct {
	effect.Subject
	seq     history.Seq // writes from this fact on are in the diff
	authors []string    // of the texts and patches
}

func subjectOf(t *task, args reviewArgs) *subject {
	e := t.engine
	s := &subject{Subject: effect.Subject{Covers: args.Covers, Isolated: args.Isolated, Since: args.Since}}
	if len(t.stage.Of) == 0 {
		s.From, s.seq = e.origin(t.frame.workspace)
	} else {
		s.seq = e.history.Seq + 1 // if none of them ran, there is no diff
	}
	for _, ref := range t.stage.Of {
		other := t.frame.find(ref)
		first, ran := e.history.Workspace(other.frame.workspace.addr).First[other.lineage]
		if ran && first.Seq < s.seq {
			s.From = first.Before
			s.seq = first.Seq
		}
		s.gather(other, true)
	}
	for _, title := range slices.Sorted(maps.Keys(args.Subject)) {
		s.Texts = append(s.Texts, effect.Attachment{Name: title, Text: args.Subject[title]})
	}
	if s.Since != "" {
		s.From = ""
		s.seq = 0
	}
	if len(s.Covers) == 0 { // it is of texts alone
		s.From = ""
		s.Since = ""
	}
	return s
}

// gather adds what a stage in `of` said. Of a loop only the last round is
// shown, but every round's agents are its authors.
func (s *subject) gather(t *task, shown bool) {
	if t.ended == nil {
		return
	}
	text := effect.Attachment{Name: string(t.addr), Text: t.ended.Text}
	switch {
	case t.traits().Authors() && t.ended.Route != "":
		s.authors = append(s.authors, t.families...)
	case t.ended.Patch != nil:
		s.authors = append(s.authors, t.ended.Patch.Authors...)
		text.Patch = &t.ended.Patch.Patch
	case t.ended.Exit != nil:
		text.Text = t.ended.Exit.Log
	}
	if shown && (text.Text != "" || text.Patch != nil) {
		s.Texts = append(s.Texts, text)
	}
	if t.container == nil {
		return
	}
	for i, f := range t.container.frames {
		superseded := t.traits().Body == kind.Repeated && i < len(t.container.frames)-1
		for _, inner := range f.block.Stages {
			if !kind.Of(inner.Kind).Reviews() { // an earlier verdict would only sway this one
				s.gather(f.tasks[inner.Name], shown && !superseded)
			}
		}
	}
}

func authorsOf(t *task, args reviewArgs, s *subject) []string {
	authors := slices.Concat(s.authors, args.Authors)
	for _, w := range t.engine.writes(t.frame.workspace, s.seq) {
		if w.touches(s.Covers) {
			authors = append(authors, w.families...)
		}
	}
	slices.Sort(authors)
	return slices.Compact(authors)
}
