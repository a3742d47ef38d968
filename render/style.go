package render

import (
	"slices"

	"dzplan/internal/kind"
	"dzplan/internal/safetext"
	"dzplan/internal/vendors"
	"dzplan/runtime/run"
)

// A paint is a colour and what it stands for. The zero paint is none.
type paint struct {
	meaning string
	fill    string // for a picture
	ansi    int    // for a terminal, of its 256
}

const (
	textColour   = "#1f2933"
	mutedColour  = "#52606d"
	background   = "#ffffff"
	groupFill    = "#f7f9fb"
	reviewColour = "#6b46c1"
	errorColour  = "#d7191c"
	errorANSI    = 196
)

// A palette gives each family a colour of its own.
type palette map[string]paint

// of returns the paint of a stage whose instances have these families; "" is
// one not known until the run.
func (p palette) of(families []string) paint {
	if len(families) > 1 {
		return paint{"several families", "#f3d9ec", 176}
	}
	family := safetext.Line(families[0])
	if family == "" {
		return paint{"chosen at run time", "#e4e7eb", 246}
	}
	if known, ok := vendors.FamilyNamed(family); ok && known.Fill != "" {
		return paint{family, known.Fill, known.ANSI}
	}
	if _, ok := p[family]; !ok {
		spare := []paint{{"", "#fdf0b2", 178}, {"", "#ddd3f7", 141}, {"", "#bfeef2", 44}, {"", "#dcebb5", 106},
			{"", "#e6d5c3", 137}}
		next := spare[len(p)%len(spare)]
		next.meaning = family
		p[family] = next
	}
	return p[family]
}

// outcomePaint returns the paint of the state that most needs attention.
func outcomePaint(states []run.State) paint {
	for _, o := range []struct {
		state run.State
		paint paint
	}{
		{run.StageFailed, paint{"failed", "#f9b8b8", 160}},
		{run.StageInterrupted, paint{"interrupted", "#ddd3f7", 141}},
		{run.StageWaiting, paint{"waiting", "#fdf0b2", 178}},
		{run.StageRunning, paint{"running", "#c9ddfb", 69}},
		{run.StageNo, paint{"said no", "#fbd9bf", 209}},
		{run.StageWaived, paint{"waived", "#fbd9bf", 209}},
		{run.StageOK, paint{"ok", "#c2ebd5", 36}},
		{run.StageSkipped, paint{"skipped", "#e4e7eb", 246}},
	} {
		if slices.Contains(states, o.state) {
			return o.paint
		}
	}
	return paint{"not reached", background, 240}
}

// A shape is how each format draws one kind of stage.
type shape struct {
	glyph       string // in text
	dot         string
	open, close string // Mermaid's brackets
}

var shapes = map[kind.Shape]shape{
	kind.Rounded:   {"●", `shape=box style="filled,rounded"`, "(", ")"},
	kind.Note:      {"◉", "shape=note", "([", "])"},
	kind.Box:       {"■", "shape=box", "[", "]"},
	kind.DoubleBox: {"▣", "shape=component", "[[", "]]"},
	kind.Flag:      {"▬", "shape=cds margin=0.2", ">", "]"},
	kind.Hexagon:   {"◆", `shape=hexagon margin="0,0.02"`, "{{", "}}"},
	kind.Octagon:   {"‖", `shape=octagon margin="0.02,0.02"`, "[/", `\]`},
	kind.Funnel:    {"▼", "shape=box3d", `[\`, "/]"},
	kind.Cylinder:  {"≡", "shape=cylinder", "[(", ")]"},
	kind.Tab:       {"✎", "shape=tab", "[/", "/]"},
	kind.Ellipse:   {"◎", `shape=ellipse margin="0,0.02"`, "((", "))"},
	kind.Inverted:  {"◣", `shape=invhouse margin="0.02,0.02"`, `[\`, `\]`},
	kind.Group:     {"▸", "shape=folder", "[", "]"},
}

func shapeOf(name kind.Name) shape {
	traits := kind.Of(name)
	s := shapes[traits.Shape]
	// Text has no frames, so a group's glyph shows whether its body repeats.
	switch traits.Body {
	case kind.NoBody, kind.InWorktree, kind.Callee:
	case kind.Repeated:
		s.glyph = "↻"
	case kind.PerItem:
		s.glyph = "⋔"
	}
	return s
}
