package engine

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
)

func TestEveryKindIsImplementedAsDefined(t *testing.T) {
	assert.Len(t, implementations, len(kind.All()), "each kind needs a definition in internal/kind and a file kind_NAME.go here")
	for _, def := range kind.All() {
		t.Run(string(def.Kind), func(t *testing.T) {
			impl, ok := implementations[def.Kind]
			require.True(t, ok, "register it in kind_%s.go", def.Kind)

			args := argFields(impl.args)
			for name, field := range args {
				attr := def.Attr(name)
				require.NotNil(t, attr, "%s has a field for %q, which the kind does not define", impl.args, name)
				assert.True(t, field.IsExported(), "the field for %q must be exported", name)
				assert.Contains(t, goTypesOf(attr), field.Type, "the field for %q", name)
			}
			for _, attr := range def.Attrs {
				readByEngine := attr.Name == kind.AttrTimeout || !kind.InKey(&attr)
				inIR := attr.Form == kind.Stages || attr.Form == kind.TypeExpr
				if !readByEngine && !inIR {
					assert.Contains(t, args, attr.Name, "%s needs a field tagged `attr:%q`", impl.args, attr.Name)
				}
			}

			for name := range impl.fields {
				assert.NotNil(t, def.Field(name), "the kind does not define the field %q", name)
			}
			for _, field := range def.Gives {
				if field.Name != kind.FieldOK && field.Name != kind.FieldSkipped {
					assert.Contains(t, impl.fields, field.Name, "the field needs a function")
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
