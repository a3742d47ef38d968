package stdlib_test

import (
	"os"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"dzplan/internal/values"
	"dzplan/lang/types"
	"dzplan/stdlib"
)

// scope lets HCL evaluate a case's arguments, as lists where they can be.
func scope() *hcl.EvalContext {
	ctx := &hcl.EvalContext{Functions: map[string]function.Function{}, Variables: map[string]cty.Value{
		"p": values.PatchVal("p", "p.patch"), "q": values.PatchVal("q", "q.patch"), "big": cty.StringVal(strings.Repeat("x", 1<<20)),
	}}
	for _, f := range stdlib.Functions() {
		ctx.Functions[f.Name] = function.New(&function.Spec{
			VarParam: &function.Parameter{Type: cty.DynamicPseudoType},
			Type:     function.StaticReturnType(cty.DynamicPseudoType),
			Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
				v, err := f.Call(args)
				return asCollection(v), err
			},
		})
	}
	return ctx
}

// asCollection makes a tuple a list, and an object a map, if its elements are alike.
func asCollection(v cty.Value) cty.Value {
	switch {
	case v.IsNull():
	case v.Type().IsTupleType():
		v, _ = values.Convert(v, types.List(types.Any))
	case v.Type().IsObjectType():
		v, _ = values.Convert(v, types.Map(types.Any))
	}
	return v
}

func TestFunctions(t *testing.T) {
	cases, err := os.ReadFile("testdata/functions.txt")
	require.NoError(t, err)
	ctx := scope()
	for line := range strings.Lines(string(cases)) {
		if source, want, ok := strings.Cut(strings.TrimSpace(line), " => "); ok && line[0] != '#' {
			t.Run(source, func(t *testing.T) { testCall(t, ctx, source, want) })
		}
	}
	for _, f := range stdlib.Functions() {
		assert.Regexp(t, `\b`+f.Name+`\(`, string(cases), "every function has a case")
		assert.True(t, strings.HasSuffix(f.Doc, "."), "%s has a sentence of documentation", f.Name)
	}
}

func testCall(t *testing.T, ctx *hcl.EvalContext, source, want string) {
	parsed, diags := hclsyntax.ParseExpression([]byte(source), "", hcl.InitialPos)
	require.Empty(t, diags)
	call := parsed.(*hclsyntax.FunctionCallExpr)
	f := stdlib.Func(call.Name)
	var (
		args     []cty.Value
		argTypes []*types.Type
	)
	for _, arg := range call.Args {
		v, diags := arg.Value(ctx)
		require.Empty(t, diags)
		args, argTypes = append(args, v), append(argTypes, values.Of(v))
	}
	static, err := f.Check(argTypes, call.ExpandFinal)
	if text, ok := strings.CutPrefix(want, "refused "); ok {
		require.ErrorContains(t, err, text)
		return
	}
	require.NoError(t, err)
	if last := len(args) - 1; call.ExpandFinal {
		args = append(args[:last], args[last].AsValueSlice()...)
	}
	v, err := f.Call(args)
	if text, ok := strings.CutPrefix(want, "error "); ok {
		require.ErrorContains(t, err, text)
		return
	}
	require.NoError(t, err)
	data, err := values.Encode(v)
	require.NoError(t, err)
	assert.Equal(t, want, string(data)+" : "+static.String())

	converted, err := values.Convert(v, static)
	require.NoError(t, err)
	assert.True(t, values.Same(v, converted), "the result has the static type as it is")

	for i := range args {
		args[i] = asCollection(args[i])
	}
	again, err := f.Call(args)
	require.NoError(t, err)
	assert.True(t, values.Same(v, again), "lists and maps give what tuples and objects do")
}

// An argument of type any reaches a function unchecked.
func TestNoArgumentsCauseAPanic(t *testing.T) {
	null := cty.NullVal(cty.DynamicPseudoType)
	odd := []cty.Value{
		null, cty.DynamicVal, cty.StringVal("%v"), cty.NumberIntVal(-1), cty.MustParseNumberVal("1e300"), values.PatchVal("w", "p"),
		cty.EmptyTupleVal, cty.TupleVal([]cty.Value{null, cty.EmptyObjectVal}), cty.TupleVal([]cty.Value{cty.DynamicVal}),
		cty.SetVal([]cty.Value{cty.Zero}), cty.ObjectVal(map[string]cty.Value{"%v": null}),
	}
	var try func(f *stdlib.Function, args []cty.Value, argTypes []*types.Type)
	try = func(f *stdlib.Function, args []cty.Value, argTypes []*types.Type) {
		require.NotPanics(t, func() {
			_, _ = f.Check(argTypes, false)
			_, _ = f.Check(argTypes, true)
			if _, err := f.Call(args); err != nil {
				require.NotContains(t, err.Error(), "runtime error")
			}
		}, "%s%v", f.Name, argTypes)
		if len(args) < max(len(f.Params), 2) {
			for _, v := range odd {
				try(f, append(args, v), append(argTypes, values.Of(v)))
			}
		}
	}
	for _, f := range stdlib.Functions() {
		try(f, nil, nil)
	}
}

func TestUnknownArguments(t *testing.T) {
	partial := cty.TupleVal([]cty.Value{cty.StringVal("sh"), cty.DynamicVal})
	moved, err := stdlib.Func("concat").Call([]cty.Value{partial, partial})
	require.NoError(t, err)
	assert.Equal(t, "sh", moved.Index(cty.NumberIntVal(2)).AsString())

	pieces, err := stdlib.Func("chunklist").Call([]cty.Value{cty.TupleVal([]cty.Value{cty.Zero, cty.DynamicVal}), cty.NumberIntVal(1)})
	require.NoError(t, err)
	assert.Equal(t, 2, pieces.LengthInt())
	assert.False(t, pieces.Index(cty.Zero).IsWhollyKnown(), "the number may yet become a string")

	read, err := stdlib.Func("contains").Call([]cty.Value{partial, cty.StringVal("x")})
	require.NoError(t, err)
	assert.False(t, read.IsKnown())
}
