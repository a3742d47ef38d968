package perform

import (
	"errors"

	"dzplan/internal/brain"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/run"
)

func (h *handler) Recall(r *effect.Recall) (out effect.RecallResult, _ error) {
	lessons, err := brain.At(h.cfg.Root, h.cfg.Brain).Recall(h.ctx, r.Query, r.Limit)
	for _, l := range lessons {
		lesson := effect.Lesson{Text: h.sanitize(l.Text), Reward: l.Reward, Domain: h.sanitize(l.Domain), Authors: l.Authors}
		out.Lessons = append(out.Lessons, lesson)
	}
	return out, err
}

func (h *handler) Teach(t *effect.Teach) (out effect.TeachResult, err error) {
	lessons := make([]brain.Lesson, len(t.Lessons))
	for i, l := range t.Lessons {
		lessons[i] = brain.Lesson(l)
	}
	out.Stored, err = brain.At(h.cfg.Root, h.cfg.Brain).Teach(h.ctx, lessons)
	if errors.Is(err, brain.ErrBadLesson) {
		return out, run.Failf(run.BadValue, "%v", err)
	}
	return out, err
}
