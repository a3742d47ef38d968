package lsp

// The descriptions that hover and completion share.

import (
	"fmt"
	"strings"

	"go.lsp.dev/protocol"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/internal/safetext"
	"dzplan/internal/values"
	"dzplan/lang/diag"
	"dzplan/lang/types"
	"dzplan/stdlib"
)

func markdown(text string) *protocol.MarkupContent {
	return &protocol.MarkupContent{Kind: protocol.MarkupKindMarkdown, Value: text}
}

// escapeMarkdown escapes text from a plan, which could otherwise load an image or hide a link.
func escapeMarkdown(text string) string {
	var b strings.Builder
	for _, r := range safetext.Line(text) {
		if strings.ContainsRune("\\`*_[]<>#|~&", r) {
			b.WriteByte('\\')
		}
		b.WriteRune(r)
	}
	return b.String()
}

// truncate returns text as one line of about limit characters at most.
func truncate(text string, limit int) string {
	runes := []rune(safetext.Line(text))
	if len(runes) > limit {
		return string(runes[:limit]) + "..."
	}
	return string(runes)
}

func bullet(name string, t *types.Type, doc string) string {
	code := strings.ReplaceAll(truncate(name+": "+t.String(), 100), "`", "'")
	return strings.TrimSpace("- `" + code + "` " + doc)
}

func inputList(plan *ir.Plan) string {
	var lines []string
	for _, in := range plan.Inputs {
		doc := escapeMarkdown(in.Description)
		if in.Default == nil {
			doc = "Required. " + doc
		}
		lines = append(lines, bullet(in.Name, in.Type, doc))
	}
	return strings.Join(lines, "\n")
}

// attrTypeText says what an attribute takes, which is not always a type.
func attrTypeText(a *stdlib.Attr) string {
	switch {
	case a.Form == stdlib.Stages:
		return "list of stages"
	case a.Form == stdlib.TypeExpr:
		return "type"
	case a.Form == stdlib.Duration:
		return "duration"
	case a.OneOrMany:
		return fmt.Sprintf("%s or %s", a.Type, types.List(a.Type))
	}
	return a.Type.String()
}

func attrDoc(a *stdlib.Attr) string {
	doc := a.Doc
	if a.Required {
		doc += " Required."
	}
	if !a.Default.IsNull() {
		value, _ := values.Encode(a.Default) // a constant always has a JSON form
		doc += fmt.Sprintf(" The default is `%s`.", value)
	}
	switch a.Phase {
	case stdlib.Constant:
		doc += " It must be a constant."
	case stdlib.Bound:
		doc += " It must be known before the run."
	}
	return doc
}

// stageKind returns the kind of the stage called KIND.NAME, or nil for any other name.
func stageKind(name string) *stdlib.Definition {
	keyword, _, dotted := strings.Cut(name, ".")
	if !dotted {
		return nil
	}
	return stdlib.Lookup(stdlib.Kind(keyword))
}

// fieldDoc explains KIND.NAME.FIELD, and is "" for any other reference.
func fieldDoc(reference string) string {
	parts := strings.Split(reference, ".")
	if def := stageKind(reference); def != nil && len(parts) == 3 && def.Field(parts[2]) != nil {
		return def.Field(parts[2]).Doc
	}
	return ""
}

// functions returns all that can be called.
func functions() []stdlib.Keyword {
	all := stdlib.SpecialForms()
	for _, f := range stdlib.Functions() {
		all = append(all, stdlib.Keyword{Name: f.Name, Usage: f.Signature(), Doc: f.Doc})
	}
	return all
}

// descriptions returns what the plan and its callees say of their parts, as Markdown, by declaration.
func (a *analysis) descriptions() map[diag.Range]string {
	found := map[diag.Range]string{}
	if a.Program == nil || a.Program.Plan == nil {
		return found
	}
	note := func(plan *ir.Plan) {
		found[plan.Range] = escapeMarkdown(plan.Description)
		for _, in := range plan.Inputs {
			found[in.Range] = escapeMarkdown(in.Description)
		}
		for _, out := range plan.Outputs {
			found[out.Range] = escapeMarkdown(out.Description)
		}
	}
	note(a.Program.Plan)
	a.Program.Plan.Body.Walk(func(s *ir.Stage) {
		found[s.Range] = escapeMarkdown(s.Text(kind.AttrDescription))
		if s.Callee != nil {
			note(s.Callee)
		}
	})
	delete(found, diag.Range{})
	return found
}
