package kind

import (
	"github.com/zclconf/go-cty/cty"

	"dzplan/internal/types"
)

// Apply is the keyword of the stage kind defined in this file.
const Apply Name = "apply"

var applyDefinition = Definition{
	Kind:   Apply,
	Doc:    "Lands patches, all or nothing. `dzplan revert` undoes it.",
	traits: Traits{AppliesPatches: true, Time: NoTime, Shape: Funnel},
	Attrs: []Attr{
		{
			Name: AttrPatch, Type: types.Patch, OneOrMany: true, Required: true,
			Doc: "The patch or patches, in order.",
		},
		{
			Name: AttrMode, Type: types.Enum("tree", "commit", "branch"), Phase: Bound, Default: cty.StringVal("tree"),
			Doc: "Change the files; also commit them; or commit to a new branch and leave the files alone.",
		},
		{
			Name: AttrBranch, Type: types.String, constraint: NotEmpty,
			Doc: "The name of the branch. With it, `mode` is \"branch\" unless set.",
		},
		{
			Name: AttrHooks, Type: types.Bool, Phase: Constant, notInKey: true,
			Doc: "Whether to run the repository's commit hooks. Unless it is set, they are skipped with a warning.",
		},
		{Name: AttrMessage, Type: types.String, content: true, Doc: "The commit's message."},
		{Name: AttrProtect, Form: Globs, Type: texts, Doc: "Paths that the patches must not touch."},
		{Name: AttrAttest, Type: types.Bool, Doc: "Attach a [receipt](receipts.md) to the commit."},
	},
	Gives: []Field{
		{Name: FieldFiles, Type: texts, Doc: "The files that the patches touch."},
		{Name: FieldCommit, Type: types.String, Doc: "The commit made; empty in mode \"tree\"."},
		{Name: FieldBranch, Type: types.String, Doc: "The branch made in mode \"branch\"; otherwise empty."},
	},
}
