package facts

import (
	"slices"

	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/lang/types"
)

// choices are the strings that an expression may be, or may have anywhere inside it.
//
// For `round < 3 ? "sonnet" : local.strong[agent.pick.output]` they are "sonnet"
// and every value of local.strong.
type choices struct {
	texts     []string
	mayBeNone bool // it may be null or empty
	unknown   bool // it may be a string that is not listed
	seen      map[Source]bool
}

func possibleRoutes(s Source) *choices {
	c := &choices{seen: map[Source]bool{}}
	c.add(s)
	return c
}

func (c *choices) add(s Source) {
	if c.seen[s] { // a state may be defined by itself
		return
	}
	c.seen[s] = true
	if v := s.Scope.Value(s.Expr); v.IsWhollyKnown() {
		c.addValue(v)
		return
	}
	addArgs := func(args []*ir.Expr) {
		for _, arg := range args {
			c.add(Source{arg, s.Scope})
		}
	}
	switch e := s.Expr; e.Op {
	case ir.OpCond:
		addArgs(e.Args[1:])
	case ir.OpConvert, ir.OpTuple, ir.OpTry, ir.OpAsList:
		addArgs(e.Args)
	case ir.OpIndex:
		addArgs(e.Args[:1])
	case ir.OpObject:
		for pair := range slices.Chunk(e.Args, 2) {
			addArgs(pair[1:])
		}
	case ir.OpCall:
		c.addCall(s)
	default:
		c.addReference(s)
	}
}

func (c *choices) addCall(s Source) {
	for i, arg := range s.Expr.Args {
		switch name := s.Expr.Name; {
		case !slices.Contains([]string{"coalesce", "coalescelist", "concat", "element", "lookup"}, name):
			c.unknown = true
		case i != 1 || name != "element" && name != "lookup": // that one is the key
			c.add(Source{arg, s.Scope})
		}
	}
}

func (c *choices) addReference(s Source) {
	switch to := s.Scope.Resolve(s.Expr); to.Kind {
	case Local, State, Result, ItemValue, Argument:
		for _, d := range to.Sources() {
			if d.Field != "" {
				c.unknown = true
				continue
			}
			c.add(d.Source)
		}
	default:
		finder := s.Scope.Graph.Reasoner(Defaults).FailureFinder()
		c.addType(finder.tracer(s.Scope).typeOf(s.Expr))
	}
}

func (c *choices) addType(typ *types.Type) {
	switch typ.Kind {
	case types.KindEnum:
		for _, text := range typ.Values {
			c.addValue(cty.StringVal(text))
		}
	case types.KindList, types.KindSet, types.KindMap:
		c.addType(elementOf(typ))
	default:
		c.unknown = true
	}
}

func (c *choices) addValue(v cty.Value) {
	switch {
	case v.IsNull() || v.CanIterateElements() && v.LengthInt() == 0:
		c.mayBeNone = true
	case v.CanIterateElements():
		for _, element := range v.Elements() {
			c.addValue(element)
		}
	case v.Type() != cty.String:
		c.unknown = true
	case !slices.Contains(c.texts, v.AsString()):
		c.texts = append(c.texts, v.AsString())
	}
}
