package kind

import "dzplan/internal/types"

// Save is the keyword of the stage kind defined in this file.
const Save Name = "save"

var saveDefinition = Definition{
	Kind:   Save,
	Doc:    "Writes a text to a file, and creates its directory. No shell is involved.",
	traits: Traits{SavesText: true, Time: NoTime, Shape: Tab},
	Attrs: []Attr{
		{
			Name: AttrPath, Type: types.String, Required: true, constraint: NotEmpty,
			Doc: "The file, relative to the workspace. It is a name, never a glob.",
		},
		{Name: AttrText, Type: types.String, Required: true, content: true, Doc: "Its new content."},
	},
}

// FormerKindIn returns the kind that the stage of a library file had in the first
// release, if that was another. An invariant that selected it then still does.
func FormerKindIn(file string) (Name, bool) { return Exec, file == "std/save.plan.hcl" }
