package docs_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/zclconf/go-cty/cty"

	"dzplan/internal/values"
	"dzplan/stdlib"
	"dzplan/test/testenv"
)

const generated = "<!-- Generated from package stdlib by: DZPLAN_UPDATE=1 go test ./docs -run Reference -->\n"

type markdown struct{ strings.Builder }

func (m *markdown) printf(format string, args ...any) { fmt.Fprintf(m, format, args...) }

func (m *markdown) row(cells ...string) {
	for _, cell := range cells {
		m.printf("| %s ", strings.ReplaceAll(cell, "|", `\|`))
	}
	m.printf("|\n")
}

func (m *markdown) table(headings ...string) {
	m.printf("\n")
	m.row(headings...)
	m.printf("%s|\n", strings.Repeat("|---", len(headings)))
}

func TestStageReference(t *testing.T) {
	var m markdown
	m.printf("%s# Stages and blocks\n\n", generated)
	m.printf("An attribute marked *constant* is known at compile time, one marked *before the run* ")
	m.printf("may read inputs but no stage,\n")
	m.printf("one marked *for each item* may read `each`, and one marked *inside* is evaluated after the container's body.\n")
	m.printf("[The language](language.md) explains the rest.\n")

	kinds := stdlib.Kinds()
	everyAttr := func(a stdlib.Attr) bool {
		return !slices.ContainsFunc(kinds, func(d *stdlib.Definition) bool { return d.Attr(a.Name) == nil })
	}
	everyField := func(f stdlib.Field) bool {
		return !slices.ContainsFunc(kinds, func(d *stdlib.Definition) bool { return d.Field(f.Name) == nil })
	}
	m.printf("\n## Every stage\n")
	m.attributes(slices.DeleteFunc(slices.Clone(kinds[0].Attrs), func(a stdlib.Attr) bool { return !everyAttr(a) }))
	m.fields(slices.DeleteFunc(slices.Clone(kinds[0].Gives), func(f stdlib.Field) bool { return !everyField(f) }))
	for _, d := range kinds {
		m.printf("\n## %s\n\n%s\n", d.Kind, d.Doc)
		m.attributes(slices.DeleteFunc(slices.Clone(d.Attrs), everyAttr))
		m.fields(slices.DeleteFunc(slices.Clone(d.Gives), everyField))
	}

	m.printf("\n## Other blocks\n")
	seen := map[string]bool{}
	m.blocks(stdlib.PlanFile(), seen)
	project := stdlib.ProjectFile()
	m.printf("\n### dzplan.hcl\n\n%s\n", project.Doc)
	m.attributes(project.Attrs)
	m.blocks(project, seen)
	testenv.Golden(t, "stages.md", m.String())
}

func (m *markdown) blocks(parent *stdlib.Block, seen map[string]bool) {
	for _, b := range parent.Blocks {
		if seen[b.Type] {
			continue
		}
		seen[b.Type] = true
		if b.Stage == nil {
			m.printf("\n### %s\n\n%s\n", b.Type, b.Doc)
			m.attributes(b.Attrs)
		}
		m.blocks(b, seen)
	}
}

func (m *markdown) attributes(attrs []stdlib.Attr) {
	if len(attrs) > 0 {
		m.table("Attribute", "Type", "Default", "Meaning")
	}
	for _, a := range attrs {
		kind := map[stdlib.Form]string{
			stdlib.Duration: "duration", stdlib.Count: "count", stdlib.Globs: "globs",
			stdlib.Stages: "stages", stdlib.TypeExpr: "a type",
		}[a.Form]
		if kind == "" {
			kind = "`" + a.Type.String() + "`"
		}
		if a.OneOrMany {
			kind += " or a list"
		}
		kind += map[stdlib.Phase]string{
			stdlib.Constant: ", *constant*", stdlib.Bound: ", *before the run*", stdlib.Inside: ", *inside*",
			stdlib.ForEachItem: ", *for each item*",
		}[a.Phase]
		var fallback string
		if a.Required {
			fallback = "required"
		} else if a.Default != cty.NilVal {
			text, _ := values.Encode(a.Default) // an error shows as an empty default
			fallback = "`" + string(text) + "`"
		}
		m.row("`"+a.Name+"`", kind, fallback, a.Doc)
	}
}

func (m *markdown) fields(fields []stdlib.Field) {
	if len(fields) > 0 {
		m.table("Gives", "Type", "Meaning")
	}
	for _, f := range fields {
		kind := "as declared"
		if f.Type != nil {
			kind = "`" + f.Type.String() + "`"
		}
		m.row("`"+f.Name+"`", kind, f.Doc)
	}
}

func TestFunctionReference(t *testing.T) {
	var m markdown
	m.printf("%s# Functions\n\n", generated)
	m.printf("Functions are pure, and have Terraform's names and behaviour; `sort_by`, `shell` and `commandline` are dzplan's own.\n")
	m.printf("`try`, `can` and the\n")
	m.printf("functions that read files or expand templates are part of [the language](language.md#expressions), ")
	m.printf("which also says how\n[mixed types](language.md#mixed-types) are converted.\n")
	m.table("Function", "Gives")
	for _, f := range stdlib.Functions() {
		m.row("`"+f.Signature()+"`", f.Doc)
	}
	testenv.Golden(t, "functions.md", m.String())
}
