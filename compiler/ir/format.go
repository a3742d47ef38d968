package ir

import (
	"slices"
	"strings"
	"unicode"

	"github.com/zclconf/go-cty/cty"

	"dzplan/internal/values"
)

// String is the expression on one line, much as a plan would write it. A stage
// shows without its kind ("tests.ok"), and conversions do not show.
func (e *Expr) String() string {
	var p printer
	p.expr(e, 0)
	return p.String()
}

type printer struct{ strings.Builder }

// How tightly expressions bind, beyond the binary operators' 2 to 7.
const (
	precCond    = 1
	precUnary   = 8
	precPostfix = 9
)

func (e *Expr) precedence() int {
	switch e.Op {
	case OpCond:
		return precCond
	case OpOr:
		return 2
	case OpAnd:
		return 3
	case OpEq, OpNe:
		return 4
	case OpLt, OpLe, OpGt, OpGe:
		return 5
	case OpAdd, OpSub:
		return 6
	case OpMul, OpDiv, OpMod:
		return 7
	case OpNot, OpNeg:
		return precUnary
	}
	return precPostfix
}

func (p *printer) text(pieces ...string) {
	for _, s := range pieces {
		p.WriteString(s)
	}
}

// expr writes e, in parentheses if it binds less tightly than least.
func (p *printer) expr(e *Expr, least int) {
	for e != nil && (e.Op == OpConvert || e.Op == OpAsList) {
		e = e.Args[0]
	}
	if e == nil {
		p.text("null")
		return
	}
	prec := e.precedence()
	if prec < least {
		p.text("(")
		defer p.text(")")
	}
	switch prec {
	case precPostfix:
		p.term(e)
	case precUnary:
		p.text(strings.Replace(string(e.Op), string(OpNeg), "-", 1))
		p.expr(e.Args[0], precUnary)
	case precCond:
		p.expr(e.Args[0], precCond+1)
		p.text(" ? ")
		p.expr(e.Args[1], precCond+1)
		p.text(" : ")
		p.expr(e.Args[2], precCond)
	default:
		p.expr(e.Args[0], prec)
		p.text(" ", string(e.Op), " ")
		p.expr(e.Args[1], prec+1)
	}
}

func (p *printer) term(e *Expr) {
	switch e.Op {
	case OpInput, OpLocal, OpState:
		p.text(string(e.Op), ".", e.Name)
	case OpStage:
		p.text(e.Name, ".", e.Field)
	case OpVar:
		p.text(e.Name)
	case OpBad:
		p.text("(error)")
	case OpConst:
		p.constant(e.Value)
	case OpTemplate:
		p.template(e.Args)
	case OpTuple:
		p.list("[", e.Args, "]")
	case OpObject:
		p.object(e.Args)
	case OpAttr:
		p.expr(e.Args[0], precPostfix)
		p.text(".", e.Name)
	case OpIndex:
		p.expr(e.Args[0], precPostfix)
		p.list("[", e.Args[1:], "]")
	case OpCall:
		p.list(e.Name+"(", e.Args, ")")
	case OpTry, OpCan:
		p.list(string(e.Op)+"(", e.Args, ")")
	case OpSpread:
		p.list("", e.Args, "...")
	case OpFor, OpForMap, OpForGroup:
		p.comprehension(e)
	default: // round, each.key, each.value, run.id
		p.text(string(e.Op))
	}
}

func (p *printer) list(open string, items []*Expr, end string) {
	p.text(open)
	for i, item := range items {
		if i > 0 {
			p.text(", ")
		}
		p.expr(item, 0)
	}
	p.text(end)
}

func (p *printer) object(pairs []*Expr) {
	p.text("{")
	separator := ""
	for pair := range slices.Chunk(pairs, 2) {
		p.text(separator)
		switch key, constant := values.Text(pair[0].Value); {
		case !constant:
			p.list("(", pair[:1], ")")
		case isWord(key):
			p.text(key)
		default:
			p.expr(pair[0], 0)
		}
		p.list(" = ", pair[1:], "")
		separator = ", "
	}
	p.text("}")
}

func isWord(s string) bool {
	other := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' }
	return s != "" && s != "for" && !unicode.IsDigit(rune(s[0])) && !strings.ContainsFunc(s, other)
}

func (p *printer) template(parts []*Expr) {
	p.text(`"`)
	for i, part := range parts {
		if s, ok := values.Text(part.Value); ok {
			quoted := values.Quote(s)
			p.text(quoted[1 : len(quoted)-1])
		} else {
			p.list("${", parts[i:i+1], "}")
		}
	}
	p.text(`"`)
}

func (p *printer) constant(v cty.Value) {
	if _, ok := values.Text(v); ok {
		p.template([]*Expr{{Op: OpConst, Value: v}})
		return
	}
	if !values.IsSequence(v) && !values.IsMapping(v) {
		text, err := values.Encode(v)
		if err != nil {
			text = []byte("(unknown)")
		}
		p.Write(text)
		return
	}
	parts := &Expr{Op: OpTuple}
	if values.IsMapping(v) {
		parts.Op = OpObject
	}
	for key, elem := range v.Elements() {
		if parts.Op == OpObject {
			parts.Args = append(parts.Args, &Expr{Op: OpConst, Value: key})
		}
		parts.Args = append(parts.Args, &Expr{Op: OpConst, Value: elem})
	}
	p.term(parts)
}

func (p *printer) comprehension(e *Expr) {
	open, end := "{", "}"
	if e.Op == OpFor {
		open, end = "[", "]"
	}
	p.text(open, "for ")
	if e.Field != "" {
		p.text(e.Field, ", ")
	}
	p.list(e.Name+" in ", e.Args[:1], " : ")
	if e.Op != OpFor {
		p.list("", e.Args[3:], " => ")
	}
	p.expr(e.Args[2], 0)
	if e.Op == OpForGroup {
		p.text("...")
	}
	if cond := e.Args[1]; cond != nil && (cond.Op != OpConst || !values.Same(cond.Value, cty.True)) {
		p.list(" if ", e.Args[1:2], "")
	}
	p.text(end)
}
