package engine_test

import (
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/lang/types"
	"dzplan/runtime/internal/engine"
)

func TestEveryKindIsImplementedAsDefined(t *testing.T) {
	signatures := engine.Signatures()
	assert.Len(t, signatures, len(kind.All()), "each kind needs a definition in internal/kind and a file kind_NAME.go here")
	for _, def := range kind.All() {
		t.Run(string(def.Kind), func(t *testing.T) {
			impl, ok := signatures[def.Kind]
			require.True(t, ok, "register it in kind_%s.go", def.Kind)

			for name, field := range impl.Args {
				attr := def.Attr(name)
				require.NotNil(t, attr, "the struct of arguments has a field for %q, which the kind does not define", name)
				assert.True(t, field.IsExported(), "the field for %q must be exported", name)
				assert.Contains(t, goTypesOf(attr), field.Type, "the field for %q", name)
			}
			for _, attr := range def.Attrs {
				readByEngine := attr.Name == kind.AttrTimeout || !kind.InKey(&attr)
				inIR := attr.Form == kind.Stages || attr.Form == kind.TypeExpr
				if !readByEngine && !inIR {
					assert.Contains(t, impl.Args, attr.Name, "the struct of arguments needs a field tagged `attr:%q`", attr.Name)
				}
			}

			for _, name := range impl.Fields {
				assert.NotNil(t, def.Field(name), "the kind does not define the field %q", name)
			}
			for _, field := range def.Gives {
				if field.Name != kind.FieldOK && field.Name != kind.FieldSkipped {
					assert.Contains(t, impl.Fields, field.Name, "the field needs a function")
				}
			}
		})
	}
}

// goTypesOf returns the types that setArg can store the attribute in.
func goTypesOf(attr *kind.Attr) []reflect.Type {
	unevaluated := []reflect.Type{reflect.TypeFor[*ir.Expr]()}
	if attr.Phase == kind.Inside || attr.Phase == kind.ForEachItem {
		return unevaluated
	}
	want := attr.Type
	if attr.OneOrMany {
		want = types.List(want)
	}
	isText := func(t *types.Type) bool { return t.Kind == types.KindString || t.Kind == types.KindEnum }
	var plain reflect.Type
	switch {
	case attr.Form == kind.Duration:
		plain = reflect.TypeFor[time.Duration]()
	case attr.Form == kind.Count:
		plain = reflect.TypeFor[int]()
	case isText(want):
		plain = reflect.TypeFor[string]()
	case want.Kind == types.KindNumber:
		plain = reflect.TypeFor[float64]()
	case want.Kind == types.KindBool:
		plain = reflect.TypeFor[bool]()
	case want.Kind == types.KindList && isText(want.Elem):
		plain = reflect.TypeFor[[]string]()
	case want.Kind == types.KindList:
		plain = reflect.TypeFor[[]cty.Value]()
	case want.Kind == types.KindMap && isText(want.Elem):
		plain = reflect.TypeFor[map[string]string]()
	default:
		plain = reflect.TypeFor[cty.Value]()
	}
	return slices.Concat(unevaluated, []reflect.Type{plain, reflect.PointerTo(plain)})
}
