// Package subset lists the part of the language that a generated plan may use.
//
// Whatever is not listed is refused, so a new feature is closed to generated
// plans until it is added here.
package subset

import (
	"slices"
	"strings"
)

// The attributes that are allowed in several blocks.
const (
	stageAttrs   = "after wait_for when description allow_failure "
	modelAttrs   = stageAttrs + "model prompt system attach attempts max_turns "
	commandAttrs = stageAttrs + "command output writes "
)

// attrs holds the allowed attributes of each allowed block, by the block's keyword.
var attrs = map[string]string{
	"plan":      "description",
	"locals":    "",
	"output":    "value description",
	"state":     "initial next",
	"agent":     modelAttrs + "output writes must_write",
	"review":    modelAttrs + "of covers min_grade isolated subject",
	"exec":      commandAttrs,
	"check":     commandAttrs + "covers",
	"save":      stageAttrs + "path text",
	"gate":      stageAttrs + "require message",
	"apply":     stageAttrs + "patch protect",
	"loop":      stageAttrs + "max until stall result",
	"fanout":    stageAttrs + "over max_items parallel join result",
	"workspace": stageAttrs + "from result",
}

// functions read no file, and the compiler can estimate the size of what each returns.
var functions = strings.Fields(`
	abs alltrue anytrue basename can ceil chomp coalesce compact concat contains dirname distinct element endswith
	flatten floor join jsonencode keys length lookup lower max merge min range reverse slice sort split startswith
	strcontains substr sum tostring trimprefix trimspace trimsuffix try upper values`)

// HasBlock reports whether a generated plan may have a block with that keyword.
func HasBlock(keyword string) bool {
	_, ok := attrs[keyword]
	return ok
}

// HasAttr reports whether a generated plan may set an attribute of a block.
func HasAttr(keyword, name string) bool {
	return keyword == "locals" || slices.Contains(strings.Fields(attrs[keyword]), name)
}

// HasFunction reports whether a generated plan may call a function or special form.
func HasFunction(name string) bool { return slices.Contains(functions, name) }

// HasType reports whether a generated plan may use a word that opens a type.
func HasType(word string) bool {
	return slices.Contains(strings.Fields("string number bool any list set map tuple object enum"), word)
}
