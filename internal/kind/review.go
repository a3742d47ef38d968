package kind

import (
	"slices"

	"github.com/zclconf/go-cty/cty"

	"dzplan/internal/types"
)

// Review is the keyword of the stage kind defined in this file.
const Review Name = "review"

var reviewDefinition = Definition{
	Kind:   Review,
	Doc:    "Has a model grade a change that no model of its family wrote. A bad grade is a value, not a failure.",
	traits: Traits{CallsModel: true, Judges: true, Time: UpToTimeout, Shape: Note},
	Attrs: slices.Concat([]Attr{
		{
			Name: AttrOf, Form: Stages,
			Doc: "The stages whose text and changes are reviewed. Without it, the workspace's whole change is.",
		},
		coversAttr,
		{Name: AttrPrompt, Type: types.String, content: true, Doc: "What to look for."},
		{
			Name: AttrModel, Type: types.String, OneOrMany: true, Phase: Bound,
			constraint: NotEmpty, hasLintRule: true,
			Doc: "A route, or routes to fall back on. Without one, the run picks a family that wrote nothing.",
		},
		{Name: AttrMinGrade, Type: grade, Default: cty.StringVal("B"), Doc: "The lowest grade that is ok."},
		{
			Name: AttrSameFamily, Type: types.Enum("refuse", "debt"), Phase: Bound, Default: cty.StringVal("refuse"),
			Doc: "With \"debt\", an author's family reviews if no other answers, and a debt is recorded.",
		},
		{
			Name: AttrIsolated, Type: types.Bool, Default: cty.False,
			Doc: "If true, the reviewer sees the subject and not the tree.",
		},
		{
			Name: AttrSince, Type: types.String,
			Doc: "A git revision from which to review, for work that is older than the run. " +
				"With nothing to review, the stage fails.",
		},
		{
			Name: AttrSubject, Type: types.Map(types.String), content: true,
			Doc: "More to review: texts, by title.",
		},
		{
			Name: AttrAuthors, Type: texts, Phase: Bound,
			Doc: "Families that wrote part of the subject outside this run.",
		},
	}, modelAttrs),
	Gives: slices.Concat([]Field{
		{Name: FieldGrade, Type: grade, Doc: "From A to F."},
		{Name: FieldSummary, Type: types.String, Doc: "The reviewer's summary."},
		{
			Name: FieldFindings, Type: types.List(finding),
			Doc: "What the reviewer found. `file` is empty and `line` is 0 where it gave none.",
		},
		{
			Name: FieldReport, Type: types.String,
			Doc: "Grade, summary and findings as text for a prompt or a person.",
		},
		{Name: FieldDebt, Type: types.Bool, Doc: "Whether the reviewer shared a family with an author."},
	}, modelFields),
}
