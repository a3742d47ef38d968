package secrets

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// These are made up, and in pieces so that scanners pass over this file.
const (
	token   = "ghp_" + "x7Kq2LmZ9pRt4VbN8cWd" + "3YhJ6sFg1AeU5oIi"
	guessed = "f3Zq9" + "Lx7Tb2Wv8Kd4Rm6"
	pem     = "-----BEGIN RSA " + "PRIVATE KEY-----\n" + guessed + guessed + "\n" + guessed + guessed + "\n-----END RSA PRIVATE KEY-----"
)

func TestFind(t *testing.T) {
	type hit struct {
		rule  string
		line  int
		value string
	}
	for name, c := range map[string]struct {
		file, text string
		want       []hit
	}{
		"prose":                 {"", "Add an API key setting, and a token bucket for auth.", nil},
		"placeholder":           {"", `api_key = "${API_KEY}"`, nil},
		"vendor beats generic":  {"a.go", "\n\ntoken = \"" + token + "\"\n", []hit{{"github-pat", 3, token}}},
		"twice":                 {"", token + "\r\n" + token, []hit{{"github-pat", 1, token}, {"github-pat", 2, token}}},
		"generic":               {"a.py", `api_key = "` + guessed + `"`, []hit{{generic, 1, guessed}}},
		"generic in lock file":  {"package-lock.json", `"api_key": "` + guessed + `"`, nil},
		"binary":                {"a.bin", "\x00\xff\xfe " + token + "\x00", []hit{{"github-pat", 1, token}}},
		"comment excuses none":  {"", token + " # gitleaks:allow", []hit{{"github-pat", 1, token}}},
		"key over several line": {"id", "\n" + pem + "\n", []hit{{"private-key", 2, pem}}},
	} {
		t.Run(name, func(t *testing.T) {
			var got []hit
			for _, f := range Find(c.file, []byte(c.text)) {
				got = append(got, hit{f.Rule, f.Line, c.text[f.Start:f.End]})
			}
			assert.Equal(t, c.want, got)
		})
	}
}

func FuzzFind(f *testing.F) {
	f.Add("İ\xff token = " + token + "\n" + pem)
	f.Fuzz(func(t *testing.T, text string) {
		for _, found := range Find("", []byte(text)) {
			require.NotEmpty(t, text[found.Start:found.End])
		}
	})
}

func BenchmarkFind(b *testing.B) {
	text := []byte(strings.Repeat("prompt = \"Check the API token before granting access.\"\n", 100))
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		Find("", text)
	}
}

func TestEveryPatternCompiles(t *testing.T) {
	var patterns []*pattern
	allowlists := slices.Clone(globalAllowlists)
	for _, r := range rules {
		patterns = append(patterns, r.pattern, r.path)
		allowlists = append(allowlists, r.allowlists...)
	}
	for _, a := range allowlists {
		patterns = append(patterns, a.paths, a.patterns)
	}
	for _, p := range patterns {
		if p != nil {
			require.NotPanics(t, func() { p.regexp() }, p.anyOf)
		}
	}
}
