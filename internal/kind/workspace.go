package kind

import "dzplan/internal/types"

// Workspace is the keyword of the stage kind defined in this file.
const Workspace Name = "workspace"

var workspaceDefinition = Definition{
	Kind:   Workspace,
	Doc:    "Runs its body in a git worktree forked from the current tree, uncommitted files included.",
	traits: Traits{Body: InWorktree, Time: OfBody, Shape: Group},
	Attrs: []Attr{
		{
			Name: AttrFrom, Type: types.Patch, OneOrMany: true,
			Doc: "Patches to start from. They are part of this workspace's patch.",
		},
		{
			Name: AttrMarkers, Type: types.Bool, Phase: Constant,
			Doc: "If true, a conflict in `from` is written with conflict markers, which the body must resolve.",
		},
		{
			Name: AttrExclusive, Type: types.Bool, Phase: Constant, notInKey: true,
			Doc: "If true in a fanout, no other item applies a patch from when this starts until its own item ends.",
		},
		{
			Name: AttrCarry, Form: Globs, Type: texts,
			Doc: "Ignored files to bring along, such as node_modules. They are never in the patch.",
		},
		resultAttr,
	},
	Gives: []Field{
		{Name: FieldPatch, Type: types.Patch, Doc: "The workspace's whole change."},
		{Name: FieldFiles, Type: texts, Doc: "The files that the patch touches."},
		diffField(IfAnswered, "The patch as a unified diff."),
		{Name: FieldLines, Type: types.Number, Doc: "The lines that it adds and removes."},
		{
			Name: FieldConflicts, Type: texts, Given: Always, inBody: true, onlyWith: AttrMarkers,
			Doc: "With `conflict_markers`: the files that started with markers. The body may read it.",
		},
		{
			Name: FieldMerged, Type: texts, Given: Always, inBody: true, onlyWith: AttrMarkers,
			Doc: "With `conflict_markers`: the files in which `from` met another change, conflict or not. The body may read it.",
		},
		{Name: FieldResult, Doc: "The body's `result`."},
	},
}
