package lsp

// This file infers the type of a chain of accesses, such as `f(x).a[0].b`, in an
// expression that is still being typed and so cannot be compiled.

import (
	"cmp"
	"slices"
	"strings"

	"dzplan/cmd/internal/lsp/outline"
	"dzplan/internal/typing"
	"dzplan/lang/types"
	"dzplan/stdlib"
)

func keyType(t *types.Type) *types.Type {
	switch t.Kind {
	case types.KindList, types.KindTuple:
		return types.Number
	case types.KindMap, types.KindObject:
		return types.String
	}
	return elementType(t)
}

func elementType(t *types.Type) *types.Type {
	if element, ok := typing.ElemType(t); ok {
		return element
	}
	return types.Any
}

// lastChain returns the operand that terms end with, such as `f(x).a[0].b`.
func lastChain(terms []term) []term {
	i := len(terms) - 1
	for i > 0 {
		this, before := terms[i], terms[i-1]
		suffix := (this.is("[") || this.is("(")) &&
			(before.Kind == outline.Open || before.Kind == outline.Word && before.End == this.Start)
		if !suffix && !this.is(".") && !before.is(".") {
			break
		}
		i--
	}
	return terms[max(i, 0):]
}

// chainText writes a chain out, with each bracket as its opener.
func chainText(chain []term) string {
	var b strings.Builder
	for _, t := range chain {
		b.WriteString(t.Text)
	}
	return b.String()
}

// typeOf follows a chain. After a splat it returns the type of one element, whose
// fields are what can be typed next. It returns nil for what it cannot tell.
func typeOf(chain []term, names map[string]*types.Type) *types.Type {
	t, chain := headType(chain, names)
	for t != nil && len(chain) > 0 {
		switch {
		case chain[0].is("["):
			t = indexedType(t, chain[0].inside)
			if t != nil {
				chain = chain[1:]
			}
		case chain[0].is(".") && len(chain) > 1:
			t = memberType(t, chain[1].Text)
			chain = chain[2:]
		default:
			return nil
		}
	}
	return t
}

func indexedType(t *types.Type, index []term) *types.Type {
	if len(index) == 1 && index[0].OpensString() && t.Kind == types.KindObject {
		return memberType(t, chainText(index[0].inside))
	}
	return elementType(t)
}

func memberType(t *types.Type, name string) *types.Type {
	if f, ok := t.Field(name); ok {
		return f.Type
	}
	return t.Elem
}

// headType returns the type of the name, call or parenthesis that opens a chain, and the rest.
func headType(chain []term, names map[string]*types.Type) (*types.Type, []term) {
	switch {
	case len(chain) == 0:
		return nil, nil
	case chain[0].is("("):
		return typeOf(chain[0].inside, names), chain[1:]
	case len(chain) > 1 && chain[1].is("("):
		return resultType(chain[0].Text, chain[1].inside, names), chain[2:]
	case len(chain) > 2 && names[chainText(chain[:3])] != nil:
		return names[chainText(chain[:3])], chain[3:]
	}
	return names[chain[0].Text], chain[1:]
}

func resultType(function string, inside []term, names map[string]*types.Type) *types.Type {
	var args []*types.Type
	for len(inside) > 0 {
		end := slices.IndexFunc(inside, func(t term) bool { return t.is(",") })
		if end < 0 {
			end = len(inside)
		}
		args = append(args, cmp.Or(typeOf(inside[:end], names), types.Any))
		inside = inside[min(end+1, len(inside)):]
	}
	if f := stdlib.Func(function); f != nil {
		result, _ := f.Check(args, false) // it is nil if they do not fit
		return result
	}
	if function == "try" && len(args) > 0 {
		return args[0]
	}
	return nil
}
