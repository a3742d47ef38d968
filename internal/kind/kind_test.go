package kind

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/internal/types"
	"dzplan/internal/values"
)

// A definition that is missing from the list would compile, and the kind would not exist.
func TestEveryDefinitionIsListed(t *testing.T) {
	files, err := filepath.Glob("*.go")
	require.NoError(t, err)
	var defined, listed []string
	for _, name := range files {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, 0)
		require.NoError(t, err)
		ast.Inspect(file, func(n ast.Node) bool {
			if literal, ok := n.(*ast.CompositeLit); ok {
				if typ, ok := literal.Type.(*ast.Ident); ok && typ.Name == "Definition" {
					defined = append(defined, name)
				}
			}
			return true
		})
	}
	for _, d := range All() {
		listed = append(listed, string(d.Kind)+".go")
	}
	assert.ElementsMatch(t, defined, listed, "define each kind in KIND.go, and list it once in kind.go")
}

func TestDefinitionsAreComplete(t *testing.T) {
	for _, d := range All() {
		t.Run(string(d.Kind), func(t *testing.T) {
			assert.NotEmpty(t, d.Doc, "set Doc")
			assert.NotZero(t, d.traits.Time, "set Time")
			assert.NotZero(t, d.traits.Shape, "set Shape")
			assert.Equal(t, d.Container, d.traits.Time == OfBody, "exactly the containers have the Time OfBody")
			assert.Equal(t, d.Container, d.traits.Shape == Group, "exactly the containers have the Shape Group")
			if d.traits.CallsModel || d.traits.RunsCommand || d.traits.Polls {
				assert.Equal(t, UpToTimeout, d.traits.Time)
			}
			for i := range d.Attrs {
				checkAttr(t, d, &d.Attrs[i])
			}
			for i := range d.Gives {
				checkField(t, d, &d.Gives[i])
			}
		})
	}
}

func checkAttr(t *testing.T, d *Definition, a *Attr) {
	t.Helper()
	assert.Same(t, d.Attr(a.Name), a, "the attribute %q is repeated", a.Name)
	assert.NotEmpty(t, a.Doc, "the attribute %q has no Doc", a.Name)
	isExpression := a.Form != Stages && a.Form != TypeExpr
	require.Equal(t, isExpression, a.Type != nil, "%q must have a Type exactly if it is an expression", a.Name)
	if want := map[Form]*types.Type{Duration: types.String, Count: types.Number, Globs: texts}[a.Form]; want != nil {
		assert.Equal(t, want, a.Type, "the Type of %q does not fit its Form", a.Name)
	}
	assert.False(t, a.Phase == Inside && !d.Container, "%q has the Phase Inside, but there is no body", a.Name)
	assert.False(t, a.Phase == ForEachItem && d.traits.Body != PerItem, "%q has the Phase ForEachItem, but there are no items", a.Name)
	assert.False(t, a.hasLintRule && a.Phase != Bound, "%q has a lint rule, but is not Bound", a.Name)
	if a.Default.IsNull() {
		return
	}
	assert.False(t, a.Required, "%q is required and has a default", a.Name)
	want := a.Type
	if a.OneOrMany {
		want = types.List(want)
	}
	value, err := values.Convert(a.Default, want)
	require.NoError(t, err, "the default of %q", a.Name)
	for _, check := range []Validator{ValidatorOf(a), ConstantValidatorOf(a)} {
		if check != nil {
			assert.Empty(t, check(value), "the default of %q", a.Name)
		}
	}
}

func checkField(t *testing.T, d *Definition, f *Field) {
	t.Helper()
	assert.Same(t, d.Field(f.Name), f, "the field %q is repeated", f.Name)
	assert.NotEmpty(t, f.Doc, "the field %q has no Doc", f.Name)
	if f.Type != nil {
		return
	}
	// The compiler derives the type of these fields, each from one attribute.
	typeSource := map[string]string{
		FieldOutput:  AttrOutput,
		FieldAnswer:  AttrAnswer,
		FieldResult:  AttrResult,
		FieldResults: AttrResult,
		FieldOutputs: AttrSource,
	}
	assert.NotNil(t, d.Attr(typeSource[f.Name]), "the field %q has no Type, and no attribute gives it one", f.Name)
}

// Other packages read these attributes and fields from any kind that has the trait.
func TestTraitsHaveTheirAttributesAndFields(t *testing.T) {
	for _, d := range All() {
		traits := d.traits
		for _, rule := range []struct {
			trait         string
			has           bool
			attrs, fields []string
		}{
			{
				"CallsModel", traits.CallsModel,
				[]string{AttrModel, AttrPrompt, AttrAttach, AttrAttempts, AttrRetryOn, AttrIdleTimeout, AttrMaxUSD},
				[]string{FieldModel, FieldFamily},
			},
			{"Reviews", traits.Reviews(), []string{AttrOf, AttrSameFamily, AttrAuthors}, []string{FieldDebt}},
			{"RunsCommand", traits.RunsCommand, []string{AttrCommand}, nil},
			{"Judges", traits.Judges, []string{AttrCovers}, nil},
			{"AsksPerson", traits.AsksPerson, []string{AttrAnswer}, []string{FieldAnswer}},
			{"Writes", traits.Writes, []string{AttrWrites}, nil},
			{"AppliesPatches", traits.AppliesPatches, []string{AttrPatch, AttrMode, AttrProtect}, nil},
			{"SavesText", traits.SavesText, []string{AttrPath, AttrText}, nil},
			{"Background", traits.Background, []string{AttrReady}, []string{FieldPort, FieldLog}},
			{"CleansUp", traits.CleansUp, []string{AttrUndoes}, nil},
			{"Polls", traits.Polls, []string{AttrFiles, AttrCommand, AttrInterval}, nil},
			{"Asserts", traits.Asserts, []string{AttrRequire}, nil},
			{"Repeated", traits.Body == Repeated, []string{AttrMax, AttrUntil, AttrResult}, []string{FieldResult}},
			{"PerItem", traits.Body == PerItem, []string{AttrOver, AttrMaxItems, AttrJoin}, []string{FieldResults}},
			{"InWorktree", traits.Body == InWorktree, []string{AttrFrom, AttrResult}, []string{FieldPatch}},
			{"Callee", traits.Body == Callee, []string{AttrSource, AttrInputs}, []string{FieldOutputs}},
		} {
			if !rule.has {
				continue
			}
			for _, name := range rule.attrs {
				assert.NotNil(t, d.Attr(name), "%s has the trait %s, so it needs the attribute %q", d.Kind, rule.trait, name)
			}
			for _, name := range rule.fields {
				assert.NotNil(t, d.Field(name), "%s has the trait %s, so it needs the field %q", d.Kind, rule.trait, name)
			}
		}
	}
}

// Without the trait, lint would ignore the attribute and accept an unsafe plan.
func TestAttributesHaveTheirTraits(t *testing.T) {
	for _, d := range All() {
		for name, has := range map[string]bool{
			AttrModel:   d.traits.CallsModel,
			AttrCommand: d.traits.RunsCommand,
			AttrCovers:  d.traits.Judges,
			AttrWrites:  d.traits.Writes || d.Attr(AttrPlan) != nil, // lint gives such a call the trait
		} {
			assert.False(t, d.Attr(name) != nil && !has, "%s has the attribute %q without its trait", d.Kind, name)
		}
	}
}

func TestEveryNameConstantIsDefined(t *testing.T) {
	file, err := parser.ParseFile(token.NewFileSet(), "names.go", nil, 0)
	require.NoError(t, err)
	ast.Inspect(file, func(n ast.Node) bool {
		spec, ok := n.(*ast.ValueSpec)
		if !ok {
			return true
		}
		constant := spec.Names[0].Name
		name, err := strconv.Unquote(spec.Values[0].(*ast.BasicLit).Value)
		require.NoError(t, err)
		defines := func(d *Definition) bool {
			if strings.HasPrefix(constant, "Attr") {
				return d.Attr(name) != nil
			}
			return d.Field(name) != nil
		}
		assert.True(t, slices.ContainsFunc(All(), defines), "no kind has %s", constant)
		return false
	})
}
