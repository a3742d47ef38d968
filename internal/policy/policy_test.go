package policy

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"dzplan/internal/vendors"
)

type route string

func modelOf(r route) Authors { return WrittenBy(string(r)) }

func TestReviewers(t *testing.T) {
	every := []route{"a", "b", "c"}
	authors := WrittenBy("C").With(WrittenBy("a").Indirect())
	for _, c := range []struct {
		name                     string
		named                    []route
		debt                     bool
		independent, lastResorts []route
	}{
		{name: "a possible author comes last", independent: []route{"b", "a"}},
		{name: "named routes keep their order", named: []route{"c", "a", "b"}, independent: []route{"a", "b"}},
		{name: "an author is a last resort", debt: true, independent: []route{"b", "a"}, lastResorts: []route{"c"}},
		{name: "also if not named", named: []route{"b"}, debt: true, independent: []route{"b"}, lastResorts: []route{"c"}},
	} {
		independent, lastResorts := Reviewers(c.named, every, modelOf, authors, c.debt)
		assert.Equal(t, c.independent, independent, c.name)
		assert.Equal(t, c.lastResorts, lastResorts, c.name)
	}
}

func TestOneFamilyHasManySpellings(t *testing.T) {
	for _, same := range [][2]Authors{
		{WrittenBy("Claude"), WrittenBy("anthropic")},
		{WrittenBy("gemini"), WrittenBy("google")},
		{Model([]string{"host-a"}, "acme/Tiny_7b"), Model([]string{"host-b"}, "tiny:7b")},
	} {
		assert.True(t, same[0].Include(same[1]), same)
	}
	assert.False(t, Model([]string{"host-a"}, "auto").Include(Model([]string{"host-b"}, "auto")))
	assert.False(t, Model([]string{"host-a"}, "tiny").Include(Model([]string{"host-b"}, "small")))
}

func TestJudgesWork(t *testing.T) {
	for _, path := range []string{"a/b_test.go", "tests/x.py", "src/a.spec.ts", "test.sh"} {
		assert.True(t, JudgesWork(path, true), path)
		assert.False(t, JudgesWork(path, false), "a new %s", path)
	}
	for _, path := range []string{".github/workflows/ci.yml", "x/fix.plan.hcl", "dzplan.hcl"} {
		assert.True(t, JudgesWork(path, false), path)
	}
	assert.False(t, JudgesWork("src/contest.go", true))
}

func TestAnUnknownModelMayBeOfAnyFamily(t *testing.T) {
	models := map[route]Authors{
		"unnamed":  Model([]string{vendors.UnknownFamily}),
		"unlisted": Model([]string{vendors.UnknownFamily}, "m1"),
		"openai":   WrittenBy("openai"),
	}
	reviewers := func(authors Authors) []route {
		routes := []route{"unnamed", "unlisted", "openai"}
		independent, _ := Reviewers(routes, nil, func(r route) Authors { return models[r] }, authors, false)
		return independent
	}
	assert.Equal(t, []route{"openai", "unnamed"}, reviewers(WrittenBy("anthropic")))
	assert.Equal(t, []route{"unnamed", "unlisted", "openai"}, reviewers(Authors{}), "a person's work")
	assert.Empty(t, reviewers(models["unlisted"]))

	assert.True(t, WrittenBy("anthropic").Include(models["unnamed"]), "it answered and named no model")
	assert.False(t, models["unlisted"].Known().Include(models["openai"]))
	assert.True(t, models["unlisted"].Known().Include(models["unlisted"].Known()))
}
