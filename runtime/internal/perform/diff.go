package perform

import (
	"strings"

	"dzplan/runtime/internal/effect"
)

func (h *handler) Diff(d *effect.Diff) (effect.DiffResult, error) {
	var out valueBuffer
	if err := h.trees.Diff(h.ctx, &out, d.From, d.To, d.Selects()); err != nil {
		return effect.DiffResult{}, err
	}
	text := h.sanitize(out.kept.String())
	if max(out.total, len(text)) > effect.MaxValue {
		return effect.DiffResult{Diff: effect.Stream{TooLarge: true}}, nil
	}
	return effect.DiffResult{Diff: effect.Stream{Text: text}}, nil
}

// A valueBuffer counts all that is written, and keeps it while it would fit in a value.
type valueBuffer struct {
	kept  strings.Builder
	total int
}

func (b *valueBuffer) Write(p []byte) (int, error) {
	b.total += len(p)
	if b.total <= effect.MaxValue {
		b.kept.Write(p)
	}
	return len(p), nil
}
