package effect

// Save asks for a file to be written, and its directory made. Text may hold a [SecretRef].
type Save struct {
	Path string `json:"path"`
	Text string `json:"text"`

	TrustedPath bool `json:"trusted_path,omitempty"` // no model had a part in Path
	NoLinks     bool `json:"no_links,omitempty"`     // fail if a symbolic link is on the path
}

// SaveResult is the result of a Save.
type SaveResult struct{ TreeChange }

// Trees implements Effect.
func (*Save) Trees() []Tree { return nil }

// ReplaceText implements Effect.
func (s *Save) ReplaceText(replace func(string) string) {
	s.Text = replace(s.Text)
}

func (*Save) key() string                          { return "save" }
func (*Save) newResult() Result                    { return &SaveResult{} }
func (*Save) yields(SaveResult)                    {}
func (s *Save) dispatch(h Handler) (Result, error) { return boxed(h.Save(s)) }
