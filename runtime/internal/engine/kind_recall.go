package engine

import (
	"encoding/json"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"dzplan/internal/kind"
	"dzplan/internal/values"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/history"
)

type recallArgs struct {
	Query string `attr:"query"`
	Limit int    `attr:"limit"`
}

func init() {
	register(kind.Recall, runRecall, fieldFuncs{
		kind.FieldLessons: lessonsValue,
		kind.FieldText:    stringField(lessonsText),
	})
}

func runRecall(t *task, args recallArgs) {
	recall := &effect.Recall{Query: args.Query, Limit: args.Limit}
	runEffect(t, t.start, recall, func(r effect.RecallResult) history.Ended {
		return history.Ended{Lessons: r.Lessons}
	})
}

func lessonsValue(t *task) (cty.Value, error) {
	lessons := []effect.Lesson{}
	for _, lesson := range t.ended.Lessons {
		lesson.Authors = nil
		lessons = append(lessons, lesson)
	}
	encoded, err := json.Marshal(lessons)
	if err != nil {
		return null, err
	}
	return values.Decode(kind.Lookup(t.stage.Kind).Field(kind.FieldLessons).Type, encoded)
}

func lessonsText(ended *history.Ended) string {
	lines := make([]string, len(ended.Lessons))
	for i, lesson := range ended.Lessons {
		lines[i] = "- " + strings.Join(strings.Fields(lesson.Text), " ")
	}
	return strings.Join(lines, "\n")
}
