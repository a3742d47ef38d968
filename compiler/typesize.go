package compiler

import (
	"dzplan/internal/values"
	"dzplan/lang/syntax"
	"dzplan/lang/types"
)

// A typeSize is the size that a type would have if its shared parts were written out.
type typeSize struct{ parts, depth int }

// typeSizes remembers the size of each type measured, so that a shared part is visited once.
type typeSizes map[*types.Type]typeSize

// limit returns Any in place of a type that is too large to walk, whose values are
// then checked during the run. A few locals can build such a type: each of
// `b = [local.a, local.a]`, `c = [local.b, local.b]` and so on doubles it.
func (sizes typeSizes) limit(t *types.Type) *types.Type {
	if s := sizes.of(t); s.parts > values.MaxSize/values.ElemSize || s.depth > 2*syntax.MaxNesting {
		return types.Any
	}
	return t
}

func (sizes typeSizes) of(t *types.Type) typeSize {
	if !t.IsSequence() && !t.IsMapping() {
		return typeSize{parts: 1}
	}
	s, ok := sizes[t]
	if !ok {
		for _, part := range t.Parts() {
			inner := sizes.of(part)
			s.parts = min(s.parts+inner.parts+1, values.MaxSize)
			s.depth = max(s.depth, inner.depth+1)
		}
		sizes[t] = s
	}
	return s
}
