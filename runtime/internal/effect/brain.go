package effect

// A Lesson is one entry of the brain.
type Lesson struct {
	Text   string  `json:"text"`
	Reward float64 `json:"reward"`
	Domain string  `json:"domain"`

	Authors []string `json:"authors,omitempty"` // the families that wrote its text
}

// Recall asks the brain for lessons.
type Recall struct {
	Query string `json:"query"`
	Limit int    `json:"limit"`
}

// RecallResult is the result of a Recall.
type RecallResult struct {
	Lessons []Lesson `json:"lessons,omitempty"`
}

// Trees implements Effect.
func (*Recall) Trees() []Tree { return nil }

// Trees implements Result.
func (RecallResult) Trees() []Tree { return nil }

// ReplaceText implements Effect.
func (r *Recall) ReplaceText(replace func(string) string) {
	r.Query = replace(r.Query)
}

func (*Recall) key() string                          { return "recall" }
func (*Recall) newResult() Result                    { return &RecallResult{} }
func (*Recall) yields(RecallResult)                  {}
func (r *Recall) dispatch(h Handler) (Result, error) { return boxed(h.Recall(r)) }

// Teach asks the brain to keep lessons.
type Teach struct {
	Lessons []Lesson `json:"lessons"`
}

// TeachResult is the result of a Teach.
type TeachResult struct {
	Stored int `json:"stored,omitempty"` // how many were new
}

// Trees implements Effect.
func (*Teach) Trees() []Tree { return nil }

// Trees implements Result.
func (TeachResult) Trees() []Tree { return nil }

// ReplaceText implements Effect.
func (t *Teach) ReplaceText(replace func(string) string) {
	for i := range t.Lessons {
		lesson := &t.Lessons[i]
		lesson.Text = replace(lesson.Text)
		lesson.Domain = replace(lesson.Domain)
	}
}

func (*Teach) key() string                          { return "teach" }
func (*Teach) newResult() Result                    { return &TeachResult{} }
func (*Teach) yields(TeachResult)                   {}
func (t *Teach) dispatch(h Handler) (Result, error) { return boxed(h.Teach(t)) }
