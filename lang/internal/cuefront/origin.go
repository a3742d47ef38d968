package cuefront

// A value may be unified from many places: a schema, a definition with a default,
// and the line written for this stage. Errors should point at the last of these,
// and this file finds it.

import (
	"cmp"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/token"
)

func (s *sources) noteFields(file *ast.File) {
	var open []*ast.Field
	ast.Walk(file, func(n ast.Node) bool {
		if f, ok := n.(*ast.Field); ok {
			open = append(open, f)
		}
		if len(open) > 0 {
			s.fields[n] = open[len(open)-1]
		}
		return true
	}, func(n ast.Node) {
		if _, ok := n.(*ast.Field); ok {
			open = open[:len(open)-1]
		}
	})
}

// declaration returns the field that best stands for v, which is called name, or nil.
func (s *sources) declaration(v cue.Value, name string) *ast.Field {
	if f, ok := v.Source().(*ast.Field); ok {
		return f
	}
	const perfect = 3
	var best *ast.Field
	bestRank := -1
	consider := func(candidate cue.Value) {
		f := s.fields[candidate.Source()]
		if f == nil {
			return
		}
		label, _, err := ast.LabelName(f.Label)
		_, pattern := f.Label.(*ast.ListLit)
		if err == nil && label != name {
			return // where the value comes from, and not where it is used
		}
		rank := 0
		if !pattern && f.Constraint == 0 {
			rank += 2
		}
		if f.Pos().Filename() == s.main.name {
			rank++
		}
		if rank > bestRank || rank == bestRank && f.Pos().Offset() > best.Pos().Offset() {
			best, bestRank = f, rank
		}
	}
	consider(v)
	if bestRank < perfect {
		if op, conjuncts := v.Expr(); op == cue.AndOp {
			for _, c := range conjuncts {
				consider(c)
			}
		}
	}
	return best
}

// sourceExpr returns the expression in which v was written, or nil. A string is traced
// through references, defaults and unification, since errors can point inside it.
func sourceExpr(v cue.Value) ast.Expr {
	own := expressionOf(v)
	if resolved(v).Kind() != cue.StringKind {
		return own
	}
	if e := search(v, own, 0); e != nil {
		return e
	}
	return own
}

func search(v cue.Value, own ast.Expr, depth int) ast.Expr {
	const deepest = 8 // each step evaluates again, and all that is at stake is a position
	if isStringExpr(own) {
		return own
	}
	if e := expressionOf(resolved(v).Eval()); isStringExpr(e) {
		return e
	}
	if _, defaulted := v.Default(); defaulted && isStringExpr(defaultBranch(own)) {
		return defaultBranch(own)
	}
	if depth == deepest {
		return nil
	}
	op, operands := v.Expr()
	if op == cue.SelectorOp {
		operands = []cue.Value{cue.Dereference(v)}
	} else if op != cue.AndOp && op != cue.OrOp && op != cue.NoOp {
		return nil
	}
	want, _ := v.String()
	for _, operand := range operands {
		if s, err := operand.String(); err == nil && s == want {
			return search(operand, expressionOf(operand), depth+1)
		}
	}
	return nil
}

// defaultBranch returns the default in `*default | other`, or nil.
func defaultBranch(e ast.Expr) ast.Expr {
	switch e := e.(type) {
	case *ast.UnaryExpr:
		if e.Op == token.MUL {
			return e.X
		}
	case *ast.BinaryExpr:
		if e.Op == token.OR {
			return cmp.Or(defaultBranch(e.X), defaultBranch(e.Y))
		}
	}
	return nil
}

func expressionOf(v cue.Value) ast.Expr {
	switch n := v.Source().(type) {
	case *ast.Field:
		return n.Value
	case ast.Expr:
		return n
	}
	return nil
}

func isStringExpr(e ast.Expr) bool {
	switch e.(type) {
	case *ast.BasicLit, *ast.Interpolation:
		return true
	}
	return isConcatenation(e)
}

func resolved(v cue.Value) cue.Value {
	v, _ = v.Default()
	return v
}
