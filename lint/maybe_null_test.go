package lint_test

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler"
	"dzplan/compiler/ir"
	"dzplan/internal/values"
	"dzplan/lang/diag"
	"dzplan/lint"
	"dzplan/test/testenv"
)

// nullableInputs has each input's type, a value with no null in it, and one with a null.
var nullableInputs = []struct{ name, typ, full, withNull string }{
	{"s", "string", `"a"`, ""},
	{"n", "number", "1", ""},
	{"b", "bool", "true", ""},
	{"e", `enum("x", "y")`, `"y"`, ""},
	{"list", "list(string)", `["a"]`, ""},
	{"set", "set(string)", `["a"]`, ""},
	{"map", "map(number)", `{"k": 1}`, ""},
	{"o", "object({ name = string })", `{"name": "a"}`, ""},
	{"rows", "list(object({ n = optional(number) }))", `[{"n": 1}]`, `[{}]`},
}

// lintOutput compiles a plan with one output, and returns its maybe-null warnings.
func lintOutput(t *testing.T, expr string) (*ir.Plan, diag.List) {
	var text strings.Builder
	fmt.Fprintf(&text, "output \"o\" { value = (\n%s\n) }\nplan \"p\" {}\n", expr)
	for _, in := range nullableInputs {
		fallback := "default = null"
		if in.withNull != "" {
			fallback = ""
		}
		fmt.Fprintf(&text, "input %q {\ntype = %s\n%s\n}\n", in.name, in.typ, fallback)
	}
	program, diags := compiler.Compile("p.plan.hcl", compiler.Options{ReadFile: func(path string) ([]byte, error) {
		if path != "p.plan.hcl" {
			return nil, fs.ErrNotExist
		}
		return []byte(text.String()), nil
	}})
	require.Empty(t, diags, expr)
	var warnings diag.List
	for _, d := range lint.Check(program, lint.Options{}).Diagnostics {
		if d.Rule != "unused" {
			require.Equal(t, "maybe-null", d.Rule, "%s: %s", expr, d)
			warnings = append(warnings, d)
		}
	}
	return program.Plan, warnings
}

type inputValues map[string]cty.Value

func (in inputValues) Lookup(ref *ir.Expr) (cty.Value, error) { return in[ref.Name], nil }

// failsOnSomeInputs evaluates the output with every combination of null and other values.
func failsOnSomeInputs(t *testing.T, plan *ir.Plan) bool {
	output := plan.Outputs[0].Value
	combinations := []inputValues{{}}
	for _, declared := range plan.Inputs {
		if !strings.Contains(output.String(), "input."+declared.Name) {
			continue
		}
		var longer []inputValues
		for _, v := range sampleValues(t, declared) {
			for _, given := range combinations {
				next := inputValues{declared.Name: v}
				for name, other := range given {
					next[name] = other
				}
				longer = append(longer, next)
			}
		}
		combinations = longer
	}
	for _, given := range combinations {
		if _, err := output.Eval(given); err != nil {
			return true
		}
	}
	return false
}

func sampleValues(t *testing.T, declared *ir.Input) []cty.Value {
	var samples []cty.Value
	for _, in := range nullableInputs {
		for _, text := range []string{in.full, in.withNull} {
			if in.name == declared.Name && text != "" {
				v, err := values.Decode(declared.Type, []byte(text))
				require.NoError(t, err)
				samples = append(samples, v)
			}
		}
	}
	if declared.Default != nil {
		samples = append(samples, declared.Default.Value)
	}
	if declared.Name == "b" {
		samples = append(samples, cty.False)
	}
	return samples
}

func TestMaybeNullAdviceGivesAWorkingPlan(t *testing.T) {
	quoted := regexp.MustCompile("`([^`]*)`")
	// The advice replaces what is between the marks.
	for _, marked := range []string{
		`"a ${«input.s»}"`, `"${«input.n»} dollars"`, `«input.n» + 1`, `«input.b» ? 1 : 2`,
		`{ x = 1, y = 2 }[«input.e»]`, `join(",", «input.list»)`, `[for v in «input.set» : v]`, `keys(«input.map»)`,
		`upper(«input.o.name»)`, `sum(concat([0], «input.rows[*].n»))`, `[for row in input.rows : «row.n» * 2]`,
		`upper(«try(input.s, "a")»)`, `sum(concat([0], values(tomap({ for i, row in input.rows : i => -«row.n» }))))`,
	} {
		before, rest, _ := strings.Cut(marked, "«")
		value, after, _ := strings.Cut(rest, "»")
		plan, warnings := lintOutput(t, before+value+after)
		require.Len(t, warnings, 1, marked)
		require.True(t, failsOnSomeInputs(t, plan), marked)

		advice := quoted.FindStringSubmatch(warnings[0].Fix)[1]
		advice = strings.NewReplacer("VALUE", value, "FALLBACK", `"none"`).Replace(advice)
		plan, warnings = lintOutput(t, before+advice+after)
		assert.Empty(t, warnings, advice)
		assert.False(t, failsOnSomeInputs(t, plan), advice)
	}
}

// randomTyped writes an expression of a type (S, N or B) that can fail only on a null.
func randomTyped(r *rand.Rand, typ byte, depth int) string {
	leaves := map[byte][]string{
		'S': {`input.s`, `"a"`}, 'N': {`input.n`, `2`}, 'B': {`input.b`, `(input.s != null)`, `(input.n == null)`},
	}
	forms := map[byte][]string{
		'S': {
			`"<${S}>"`, `"<${N}>"`, `upper(S)`, `(B ? S : S)`, `coalesce(S, "z")`, `{ a = S, b = N }.a`, `join("", [S])`,
			`format("%v%s", N, S)`, `tostring(N)`, `join("", [for v in [S] : v if v != null])`,
		},
		'N': {`(N + N)`, `(B ? N : N)`, `(B ? N : null)`, `length(S)`, `[N, 1][0]`, `sum(concat([0], input.rows[*].n))`},
		'B': {`(B && B)`, `(B || B)`, `(!B)`},
	}
	if depth == 0 || r.IntN(4) == 0 {
		return leaves[typ][r.IntN(len(leaves[typ]))]
	}
	form := forms[typ][r.IntN(len(forms[typ]))]
	return regexp.MustCompile(`[SNB]`).ReplaceAllStringFunc(form, func(hole string) string {
		return randomTyped(r, hole[0], depth-1)
	})
}

func TestMaybeNullAgreesWithEvaluation(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	counts := map[bool]int{}
	samples := testenv.Samples(150, 600)
	for range samples {
		expr := randomTyped(r, 'S', 3)
		plan, warnings := lintOutput(t, expr)
		fails := failsOnSomeInputs(t, plan)
		assert.Equal(t, fails, len(warnings) > 0, expr)
		counts[fails]++
	}
	assert.Greater(t, min(counts[true], counts[false]), samples/6)
}

// Each level reads its variable twice, so a search that remembered nothing would never end.
func TestMaybeNullFollowsNestedComprehensions(t *testing.T) {
	expr := "input.rows[*].n"
	for range 35 {
		expr = "[for v in " + expr + " : input.s == null ? v : v]"
	}
	_, warnings := lintOutput(t, "sum("+expr+")")
	assert.Len(t, warnings, 1)
}
