package cuefront

import (
	"strconv"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/literal"

	"dzplan/internal/ruleid"
	"dzplan/lang/diag"
)

const maxRange = 1_000_000

// refuseHugeRanges reports each list.Range whose literal arguments ask for too
// much. [withLimits] would catch it too, but could neither say where it is nor stop
// it from filling the memory of a process that lives on, as an editor's does.
func (l *loader) refuseHugeRanges(file *ast.File) {
	ast.Walk(file, func(n ast.Node) bool {
		if call, ok := n.(*ast.CallExpr); ok && isListRange(call.Fun) && len(call.Args) == 3 {
			start, ok1 := numberIn(call.Args[0])
			end, ok2 := numberIn(call.Args[1])
			step, ok3 := numberIn(call.Args[2])
			if ok1 && ok2 && ok3 && step != 0 && (end-start)/step > maxRange {
				l.report(diag.Errorf(ruleid.Syntax, l.rangeOf(call, l.main.span(0, 0)),
					"the range is longer than the limit of %d numbers", maxRange).WithFix(generateLess))
			}
		}
		return true
	}, nil)
}

func isListRange(fun ast.Expr) bool {
	selector, ok := fun.(*ast.SelectorExpr)
	if !ok {
		return false
	}
	pkg, ok := selector.X.(*ast.Ident)
	if !ok {
		return false
	}
	spec, imported := pkg.Node.(*ast.ImportSpec)
	name, _, _ := ast.LabelName(selector.Sel)
	return imported && spec.Path.Value == `"list"` && name == "Range"
}

func numberIn(e ast.Expr) (float64, bool) {
	var info literal.NumInfo
	if lit, ok := e.(*ast.BasicLit); !ok || literal.ParseNum(lit.Value, &info) != nil {
		return 0, false
	}
	n, err := strconv.ParseFloat(info.String(), 64)
	return n, err == nil
}
