package effect

// Steer asks to pass a person's text to the call that Order.Stage is making.
type Steer struct {
	Backend string `json:"backend"` // of that call
	Text    string `json:"text"`
}

// SteerResult is the result of a Steer.
type SteerResult struct {
	Delivered bool `json:"delivered,omitempty"` // false if the call is over, or takes no more input
}

// Trees implements Effect.
func (*Steer) Trees() []Tree { return nil }

// Trees implements Result.
func (SteerResult) Trees() []Tree { return nil }

// ReplaceText implements Effect.
func (*Steer) ReplaceText(func(string) string) {}

func (*Steer) key() string                          { return "steer" }
func (*Steer) newResult() Result                    { return &SteerResult{} }
func (*Steer) yields(SteerResult)                   {}
func (s *Steer) dispatch(h Handler) (Result, error) { return boxed(h.Steer(s)) }
