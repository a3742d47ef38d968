package sourcetext

import "dzplan/internal/diag"

// DirectivePrefix opens a comment that is meant for dzplan.
const DirectivePrefix = "dzplan:"

// A Directive is a comment such as `# dzplan:ignore unused`.
type Directive struct {
	Text  string // what follows DirectivePrefix
	Alone bool   // nothing else stands before it on its line
	Range diag.Range
}
