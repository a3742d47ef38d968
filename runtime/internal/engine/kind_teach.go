package engine

import (
	"strconv"

	"github.com/zclconf/go-cty/cty"

	"dzplan/internal/kind"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/run"
)

type teachArgs struct {
	Lessons []cty.Value `attr:"lessons"`
}

func init() { register(kind.Teach, runTeach, fieldFuncs{kind.FieldStored: countField}) }

func runTeach(t *task, args teachArgs) {
	teach := &effect.Teach{}
	for i, lesson := range args.Lessons {
		text := lesson.GetAttr("text")
		if text.IsNull() {
			t.fail(run.Failf(run.BadValue, "a lesson's text is null"))
			return
		}
		sources := t.frame.sourcesOf(member{strconv.Itoa(i)}, t.stage.Attrs[kind.AttrLessons])
		teach.Lessons = append(teach.Lessons, effect.Lesson{
			Text:    text.AsString(),
			Reward:  asFloat(lesson.GetAttr("reward")),
			Domain:  lesson.GetAttr("domain").AsString(),
			Authors: t.engine.authorsOf(sources).Families,
		})
	}
	runEffect(t, t.start, teach, func(r effect.TeachResult) history.Ended {
		return history.Ended{Count: r.Stored}
	})
}
