package kind

import (
	"github.com/zclconf/go-cty/cty"

	"dzplan/internal/types"
)

// Fanout is the keyword of the stage kind defined in this file.
const Fanout Name = "fanout"

var fanoutDefinition = Definition{
	Kind:   Fanout,
	Doc:    "Runs its body for each item and waits for all of them. A failed item never cancels another.",
	traits: Traits{Body: PerItem, Time: OfBody, Shape: Group},
	Attrs: []Attr{
		{Name: AttrOver, Type: types.Any, Required: true, constraint: Items, Doc: "A list, set or map."},
		{
			Name: AttrMaxItems, Form: Count, Type: types.Number, Phase: Bound, constraint: ItemCount, hasLintRule: true,
			Doc: "The most items. Required unless `over` is known before the run, or is a set of enum values.",
		},
		{
			Name: AttrNeeds, Type: texts, Phase: ForEachItem,
			Doc: "The keys of the items that must succeed before this one starts.",
		},
		{
			Name: AttrParallel, Form: Count, Type: types.Number, Phase: Bound, Default: cty.NumberIntVal(4),
			Doc: "The most items under way at once.",
		},
		{
			Name: AttrJoin, Type: types.String, Phase: Bound, Default: cty.StringVal("all"), constraint: Join,
			Doc: "How many must succeed: \"all\", \"any\", \"quorum:N\", or \"settled\" for none.",
		},
		resultAttr,
	},
	Gives: []Field{
		{Name: FieldResults, Doc: "The `result` of each item that succeeded, in declared order."},
		{Name: FieldFailures, Type: types.List(itemFailure), Doc: "The items that failed, or were `held-back` by one that did."},
	},
}
