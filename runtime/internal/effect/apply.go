package effect

// Apply asks to land patches. Asking again after a crash at any point lands them once.
type Apply struct {
	Patches []Patch  `json:"patches"`
	Mode    string   `json:"mode"`
	Message string   `json:"message,omitempty"`
	Protect []string `json:"protect,omitempty"`
}

// ApplyResult is the result of an Apply.
type ApplyResult struct {
	TreeChange
	Commit string `json:"commit,omitempty"`
	Branch string `json:"branch,omitempty"`
}

// Trees implements Effect.
func (a *Apply) Trees() []Tree { return treesOfPatches(a.Patches) }

// ReplaceText implements Effect.
func (a *Apply) ReplaceText(replace func(string) string) {
	a.Message = replace(a.Message)
	replaceInLists(replace, a.Protect)
	replaceInPatches(replace, a.Patches)
}

func (*Apply) key() string                          { return "apply" }
func (*Apply) newResult() Result                    { return &ApplyResult{} }
func (*Apply) yields(ApplyResult)                   {}
func (a *Apply) dispatch(h Handler) (Result, error) { return boxed(h.Apply(a)) }
