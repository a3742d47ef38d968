package render

import (
	"strings"

	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/safetext"
)

// noteWidth is the most characters in one line of a label.
const noteWidth = 44

// descriptionWidth is the same for a stage's description.
const descriptionWidth = 64

// summarize is an expression as short prose: texts without their quotes, and the
// elements of a list side by side.
func summarize(e *ir.Expr) string { return truncate(strings.Join(words(e), " "), noteWidth) }

func words(e *ir.Expr) []string {
	var all []string
	switch {
	case e == nil:
	case e.Op == ir.OpConvert:
		return words(e.Args[0])
	case e.Op == ir.OpTuple:
		for _, arg := range e.Args {
			all = append(all, words(arg)...)
		}
	case e.Op == ir.OpConst && !e.Value.IsNull() && e.Value.Type() == cty.String:
		return []string{e.Value.AsString()}
	case e.Op == ir.OpConst && !e.Value.IsNull() && (e.Value.Type().IsListType() || e.Value.Type().IsTupleType()):
		for _, v := range e.Value.AsValueSlice() {
			all = append(all, words(&ir.Expr{Op: ir.OpConst, Value: v})...)
		}
	case e.Op == ir.OpTemplate:
		return []string{strings.TrimSuffix(strings.TrimPrefix(e.String(), `"`), `"`)}
	default:
		return []string{e.String()}
	}
	return all
}

// truncate makes a text one line, without control characters, of at most width characters.
func truncate(text string, width int) string {
	line := []rune(safetext.Line(strings.Join(strings.Fields(text), " ")))
	if len(line) > width {
		return string(line[:width-1]) + "…"
	}
	return string(line)
}
