package guide_test

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/compiler"
	"dzplan/internal/subset"
	"dzplan/lint"
	"dzplan/stdlib"
	"dzplan/stdlib/guide"
	"dzplan/test/testenv"
)

func TestEveryExampleLintsClean(t *testing.T) {
	for _, text := range []string{guide.Language(), guide.Generated()} {
		examples := regexp.MustCompile("(?s)```hcl\n(.*?)```").FindAllStringSubmatch(text, -1)
		require.GreaterOrEqual(t, len(examples), 2)
		for _, example := range examples {
			dir := t.TempDir()
			testenv.WriteFile(t, dir+"/example.plan.hcl", example[1])
			program, diags := compiler.Compile("example.plan.hcl", compiler.Options{Dir: dir, Project: dir})
			require.Empty(t, diags, example[1])
			assert.Empty(t, lint.Check(program, lint.Options{}).Diagnostics, example[1])
		}
	}
}

func TestTheGuideNamesAllOfTheLanguage(t *testing.T) {
	text := guide.Language()
	for _, d := range stdlib.Kinds() {
		assert.Contains(t, text, "### "+string(d.Kind)+` "NAME"`)
		for _, a := range d.Attrs {
			assert.Contains(t, text, "`"+a.Name+"`")
		}
	}
	for _, f := range stdlib.Functions() {
		assert.Regexp(t, " "+f.Name+"[,.]", text)
	}
}

func TestTheGuideForPlannersOffersOnlyWhatIsAllowed(t *testing.T) {
	text := guide.Generated()
	for _, b := range stdlib.PlanFile().Blocks {
		assert.Equal(t, subset.HasBlock(b.Type), regexp.MustCompile("### "+b.Type+`\b`).MatchString(text), b.Type)
	}
	for _, refused := range []string{"`env`", "`tags`", "`stop`", "templatefile", "std/", "`call`", "Without one", "set of enum"} {
		assert.NotContains(t, text, refused)
	}
	assert.Less(t, len(text), 12<<10, "the guide is part of every planner's prompt")
}
