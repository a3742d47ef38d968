package compiler_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler"
	"dzplan/compiler/ir"
	"dzplan/internal/values"
	"dzplan/test/testenv"
)

type inputs map[string]cty.Value

func (in inputs) Lookup(ref *ir.Expr) (cty.Value, error) { return in[ref.Name], nil }

// randomExpression fills the holes of forms with others, with no regard for types.
func randomExpression(r *rand.Rand, depth int) string {
	leaves := []string{`1`, `"a"`, `true`, `input.n`, `input.s`, `input.b`, `input.e`, `input.list`, `input.set`, `input.map`, `input.o`}
	forms := []string{
		`(? + ?)`, `(? < ?)`, `(? == ?)`, `(? && ?)`, `(!?)`, `(input.b ¿ ? : ?)`, `(!input.b ¿ ? : ?)`, `try(?, ?)`,
		`[?]`, `[?, ?]`, `{ a = ? }`, `{ a = ?, b = ? }`, `(?).a`, `(?)[0]`, `(?)[input.s]`, `(?)[*].a`, `"x${?}"`,
		`[for v in ? : v]`, `[for k, v in ? : k]`, `{ for k, v in ? : "k${k}" => v }`, `{ for v in ? : "a" => v... }`,
		`concat(?, ?)`, `merge(?, ?)`, `length(?)`, `values(?)`, `flatten(?)`, `toset(?)`, `coalesce(?, ?)`,
		`(?)[*]`, `tolist(?)`, `distinct(?)`, `chunklist(?, 1)`, `setproduct(?, ?)`, `lookup(input.map, "b", ?)`,
	}
	if depth == 0 || r.IntN(5) == 0 {
		return leaves[r.IntN(len(leaves))]
	}
	parts := strings.Split(forms[r.IntN(len(forms))], "?")
	for i := 1; i < len(parts); i++ {
		parts[i] = randomExpression(r, depth-1) + parts[i]
	}
	return strings.ReplaceAll(strings.Join(parts, ""), "¿", "?")
}

// A value has its type if converting it to that type changes nothing.
func TestValuesHaveTheTypesThatWereFound(t *testing.T) {
	const declarations = `
input "n" { default = 2 }
input "s" { default = "a" }
input "b" { default = true }
input "e" {
  type    = enum("a", "b")
  default = "b"
}
input "list" { default = [{ a = 1 }, { a = 2 }] }
input "set" {
  type    = set(string)
  default = ["b", "a"]
}
input "map" {
  type    = map(number)
  default = { a = 1 }
}
input "o" { default = { a = "x", b = [true] } }
`
	r, evaluated := rand.New(rand.NewPCG(1, 2)), 0
	samples := testenv.Samples(400, 2000)
	for range samples {
		source := randomExpression(r, 3)
		a := compiler.Analyze("main.plan.hcl", plan(fmt.Sprintf("%slocals { x = %s }", declarations, source)).options())
		if len(a.Diagnostics) > 0 {
			continue
		}
		given := inputs{}
		for _, in := range a.Program.Plan.Inputs {
			given[in.Name] = in.Default.Value
		}
		v, err := a.Program.Plan.Body.Locals[0].Value.Eval(given)
		if err != nil {
			continue // such as a key that a map lacks
		}
		static := a.Symbols[slices.IndexFunc(a.Symbols, func(s compiler.Symbol) bool { return s.Name == "local.x" })].Type
		converted, err := values.Convert(v, static)
		require.NoError(t, err, "%s as %s", source, static)
		require.True(t, values.Same(v, converted), "%s is %#v, which is no %s", source, v, static)
		evaluated++
	}
	require.Greater(t, evaluated, samples*15/100)
}
