// Package guide writes a compact guide to the plan language, for a model that
// has to write a plan. The lists in it come from the definitions in package stdlib.
package guide

import (
	"embed"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"dzplan/internal/subset"
	"dzplan/stdlib"
)

//go:embed *.md examples
var files embed.FS

// Language returns the guide to the whole language, as Markdown whose headings start at level 2.
func Language() string { return writer{}.guide() }

// Generated returns the guide to the part of the language that a generated plan may use.
func Generated() string { return writer{generated: true}.guide() }

// forPlanners corrects the sentences of the definitions that are not true of a generated plan.
var forPlanners = strings.NewReplacer(
	"Without one, every backend is a route.", "Required.",
	"Without one, the run picks a family that wrote nothing.", "Required.",
	" With `plan`, the agent writes a plan for a `call`.", "",
	"is known before the run, or is a set of enum values", "is a list or map that is written out",
)

// A writer builds one guide.
type writer struct {
	*strings.Builder
	generated bool // leave out what a generated plan may not use
}

func (w writer) guide() string {
	w.Builder = &strings.Builder{}
	w.file("basics.md")
	if !w.generated {
		w.file("language.md")
	}
	w.blocks()
	w.stages()
	w.expressions()
	w.examples()
	return w.String()
}

func (w writer) printf(format string, args ...any) { _, _ = fmt.Fprintf(w, format, args...) }

func (w writer) file(name string) {
	text, _ := files.ReadFile(name) // it is embedded
	w.printf("%s\n", strings.ReplaceAll(string(text), "\r\n", "\n"))
}

func (w writer) hasBlock(b *stdlib.Block) bool { return !w.generated || subset.HasBlock(b.Type) }

// blocks describes the blocks that are not stages.
func (w writer) blocks() {
	w.printf("## Blocks\n\nAn attribute marked * is required.\n")
	seen := map[string]bool{}
	var visit func(parent *stdlib.Block)
	visit = func(parent *stdlib.Block) {
		for _, b := range parent.Blocks {
			if seen[b.Type] || !w.hasBlock(b) {
				continue
			}
			seen[b.Type] = true
			if b.Stage == nil {
				w.heading(b)
				w.attrs(b.Type, b.Attrs)
			}
			visit(b)
		}
	}
	visit(stdlib.PlanFile())
}

func (w writer) heading(b *stdlib.Block) {
	label := ""
	if b.Named {
		label = ` "NAME"`
	}
	w.printf("\n### %s%s\n%s\n", b.Type, label, b.Doc)
}

// stages describes each kind. What all kinds share is described once, and any
// other attribute only where it first appears.
func (w writer) stages() {
	var stages []*stdlib.Block
	for _, b := range stdlib.PlanFile().Blocks {
		if b.Stage != nil && w.hasBlock(b) {
			stages = append(stages, b)
		}
	}
	commonAttr := func(a stdlib.Attr) bool {
		return !slices.ContainsFunc(stages, func(b *stdlib.Block) bool { return b.Attr(a.Name) == nil })
	}
	commonField := func(f stdlib.Field) bool {
		return !slices.ContainsFunc(stages, func(b *stdlib.Block) bool { return b.Stage.Field(f.Name) == nil })
	}

	w.printf("\n## Stages\n\nEvery stage takes:\n")
	w.attrs(stages[0].Type, filter(stages[0].Attrs, commonAttr))
	w.fields(filter(stages[0].Stage.Gives, commonField))

	described := map[string]bool{}
	for _, b := range stages {
		w.heading(b)
		var repeated []string
		for _, a := range b.Attrs {
			switch key := a.Name + a.Doc; {
			case commonAttr(a) || !w.hasAttr(b.Type, a):
			case described[key]:
				repeated = append(repeated, attrName(a))
			default:
				described[key] = true
				w.attr(a)
			}
		}
		if len(repeated) > 0 {
			w.printf("- As above: %s.\n", strings.Join(repeated, ", "))
		}
		w.fields(slices.DeleteFunc(slices.Clone(b.Stage.Gives), commonField))
	}
}

func filter[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(v T) bool { return !keep(v) })
}

func (w writer) hasAttr(keyword string, a stdlib.Attr) bool {
	return !w.generated || subset.HasAttr(keyword, a.Name)
}

func (w writer) attrs(keyword string, attrs []stdlib.Attr) {
	for _, a := range attrs {
		if w.hasAttr(keyword, a) {
			w.attr(a)
		}
	}
}

func (w writer) attr(a stdlib.Attr) {
	details := attrType(a)
	if a.Default != cty.NilVal {
		text, _ := ctyjson.Marshal(a.Default, a.Default.Type()) // a default is plain data
		details += ", default " + string(text)
	}
	doc := a.Doc
	if w.generated {
		doc = forPlanners.Replace(doc)
	}
	w.printf("- %s (%s): %s\n", attrName(a), details, doc)
}

func attrName(a stdlib.Attr) string {
	if a.Required {
		return "`" + a.Name + "`*"
	}
	return "`" + a.Name + "`"
}

func attrType(a stdlib.Attr) string {
	switch {
	case a.Form == stdlib.Duration:
		return "duration"
	case a.Form == stdlib.Globs:
		return "list of globs"
	case a.Form == stdlib.Stages:
		return "list of stages"
	case a.Form == stdlib.TypeExpr:
		return "a type"
	case a.OneOrMany:
		return a.Type.String() + " or a list"
	}
	return a.Type.String()
}

func (w writer) fields(fields []stdlib.Field) {
	var names []string
	for _, f := range fields {
		name := "`" + f.Name + "`"
		if f.Type != nil {
			name += " " + f.Type.String()
		}
		names = append(names, name)
	}
	if len(names) > 0 {
		w.printf("- Fields to read: %s.\n", strings.Join(names, ", "))
	}
}

func (w writer) expressions() {
	var words, functions []string
	for _, word := range stdlib.TypeWords() {
		if !w.generated || subset.HasType(word.Name) {
			words = append(words, "`"+word.Usage+"`")
		}
	}
	w.printf("\n## Types and functions\n\nTypes: %s.\n\n", strings.Join(words, ", "))
	for _, form := range stdlib.SpecialForms() {
		if !w.generated || subset.HasFunction(form.Name) {
			w.printf("- `%s`: %s\n", form.Usage, form.Doc)
		}
	}
	for _, f := range stdlib.Functions() {
		if !w.generated || subset.HasFunction(f.Name) {
			functions = append(functions, f.Name)
		}
	}
	w.printf("\nThe other functions, which behave as Terraform's of the same name: %s.\n", strings.Join(functions, ", "))
	if !w.generated {
		w.printf("\nBuilt-in plans, for a call's `source`: %s.\n", strings.Join(stdlib.PlanSources(), ", "))
	}
}

func (w writer) examples() {
	dir := "examples/language"
	if w.generated {
		dir = "examples/generated"
	}
	w.printf("\n## Examples\n")
	entries, _ := fs.ReadDir(files, dir) // it is embedded
	for _, entry := range entries {
		text, _ := files.ReadFile(path.Join(dir, entry.Name()))
		w.printf("\n```hcl\n%s```\n", strings.ReplaceAll(string(text), "\r\n", "\n"))
	}
}
