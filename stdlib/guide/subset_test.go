package guide_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"dzplan/internal/subset"
	"dzplan/stdlib"
)

// refused says why a generated plan cannot use the rest of the language. An
// attribute is written .NAME, and a function NAME().
var refused = map[string]string{
	"it widens what the run can reach":  "backend mcp sandbox input .mcp .tools .extra_tools .skills .attach_files .carry",
	"it changes what a command does":    ".env .pass_env .dir .stdin .sensitive shell()",
	"it runs outside the limits":        "call barrier recall teach .mode .branch .hooks .attest apply.message .stop",
	"it outlives its stage":             "service finally notify .uses",
	"it would count as evidence":        "pause .tags .same_family .since .authors",
	"it joins the caller's work":        ".session",
	"the caller's lint has not seen it": ".needs .conflict_markers .exclusive .shared",
	"the caller sets it":                "budget invariant .timeout .idle_timeout .max_usd .retry_on .landing .idempotent exec.attempts",
	"it reads files or templates":       "file() templatefile() templatestring() fileexists() fileset() filebase64() filesha256()",
	"the size of its result is not estimated": `format() formatlist() indent() replace() regex() regexall() setproduct() pow() parseint()
		tonumber() jsondecode() yamldecode() yamlencode() csvdecode() base64encode() urlencode() transpose() commandline()`,
	"plans seldom need it, and each lengthens the guide": `base64decode() base64sha256() base64sha512() chunklist() coalescelist()
		formatdate() index() log() matchkeys() md5() one() setintersection() setsubtract() setunion() sha1() sha256() sha512() signum()
		sort_by() strrev() timeadd() timecmp() title() tobool() tolist() tomap() toset() trim() urldecode() zipmap()`,
}

func isRefused(names ...string) bool {
	for _, list := range refused {
		if slices.ContainsFunc(strings.Fields(list), func(name string) bool { return slices.Contains(names, name) }) {
			return true
		}
	}
	return false
}

func TestEachPartOfTheLanguageIsAllowedOrRefusedToGeneratedPlans(t *testing.T) {
	const advice = "allow %s in internal/subset, or list it in `refused`, and not both"
	seen := map[*stdlib.Block]bool{}
	var visit func(parent *stdlib.Block)
	visit = func(parent *stdlib.Block) {
		for _, b := range parent.Blocks {
			if seen[b] {
				continue
			}
			seen[b] = true
			assert.NotEqual(t, subset.HasBlock(b.Type), isRefused(b.Type), advice, b.Type)
			if !subset.HasBlock(b.Type) {
				continue
			}
			for _, a := range b.Attrs {
				name := b.Type + "." + a.Name
				assert.NotEqual(t, subset.HasAttr(b.Type, a.Name), isRefused(name, "."+a.Name), advice, name)
			}
			visit(b)
		}
	}
	visit(stdlib.PlanFile())
	for _, f := range stdlib.Functions() {
		assert.NotEqual(t, subset.HasFunction(f.Name), isRefused(f.Name+"()"), advice, f.Name)
	}
	for _, f := range stdlib.SpecialForms() {
		assert.NotEqual(t, subset.HasFunction(f.Name), isRefused(f.Name+"()"), advice, f.Name)
	}
}
