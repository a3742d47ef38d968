package lint

import (
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/values"
	"dzplan/lang/types"
	"dzplan/lint/internal/argv"
	"dzplan/lint/internal/facts"
	"dzplan/lint/internal/origin"
)

// wordsOf returns what is known of the words that v adds to a command.
func (c *commandChecker) wordsOf(v origin.Value, isList bool) []argv.Word {
	word := argv.Word{Partial: true}
	if v.Whole() {
		value := v.Scope.Value(v.Expr)
		if text, ok := textOf(value); ok {
			return []argv.Word{{Text: text}}
		}
		if texts, known := facts.Strings(value); known {
			words := make([]argv.Word, len(texts))
			for i, text := range texts {
				words[i].Text = text
			}
			return words
		}
		word.Text = knownPrefix(v)
	}
	_, word.HasModelText = c.modelText.From(v)
	word.ModelMayStart = word.HasModelText && word.Text == "" && c.modelMayStart(v, 0)
	if isList && word.Text == "" {
		_, word.List = c.freeText.From(v)
	}
	return []argv.Word{word}
}

// knownPrefix returns the text with which v, or each element of it, begins.
func knownPrefix(v origin.Value) string {
	switch e := v.Expr; {
	case e.Op == ir.OpTemplate:
		var prefix strings.Builder
		for _, part := range e.Args {
			text, known := textOf(v.Scope.Value(part))
			if !known {
				break
			}
			prefix.WriteString(text)
		}
		return prefix.String()
	case e.Op == ir.OpFor:
		return knownPrefix(v.Arg(forElement))
	case e.Op == ir.OpConvert:
		return knownPrefix(v.Arg(0))
	case isFormat(e):
		format, _ := textOf(v.Scope.Value(e.Args[0]))
		prefix, _, _ := strings.Cut(format, "%")
		return prefix
	}
	return ""
}

// forElement is the operand of a comprehension that gives each element.
const forElement = 2

func isFormat(e *ir.Expr) bool {
	return e.Op == ir.OpCall && (e.Name == "format" || e.Name == "formatlist") && len(e.Args) > 1
}

// keepsStart lists functions whose result can begin as their first argument, or a part of it, does.
var keepsStart = []string{
	"chomp", "coalesce", "compact", "distinct", "element", "flatten", "jsondecode", "lookup", "lower", "replace", "reverse",
	"slice", "sort", "substr", "tolist", "toset", "tostring", "trim", "trimprefix", "trimspace", "trimsuffix", "upper",
	"values", "yamldecode",
}

// modelMayStart reports whether a model is known to write the first character of v, or of an element of it.
func (c *commandChecker) modelMayStart(v origin.Value, depth int) bool {
	if depth > commandDepth || c.stepsLeft <= 0 {
		return false
	}
	c.stepsLeft--
	return slices.ContainsFunc(v.Alternatives(), func(form origin.Value) bool {
		e := form.Expr
		operand := 0
		switch {
		case form.HasSafeType() || knownPrefix(form) != "":
			return false
		case len(e.Args) == 0:
			return isModelText(form)
		case e.Op == ir.OpFor:
			operand = forElement
		case isFormat(e), e.Op == ir.OpCall && slices.Contains([]string{"split", "join", "regex"}, e.Name):
			operand = min(1, len(e.Args)-1)
		case e.Op == ir.OpTemplate, e.Op == ir.OpTuple, e.Op == ir.OpCall && slices.Contains(keepsStart, e.Name):
		default:
			return false
		}
		return c.modelMayStart(form.Arg(operand), depth+1)
	})
}

// textOf returns v as a command would get it, if it is a known string, number or bool.
func textOf(v cty.Value) (string, bool) {
	text, err := values.Convert(v, types.String)
	if err != nil || !text.IsKnown() || text.IsNull() {
		return "", false
	}
	return text.AsString(), true
}
