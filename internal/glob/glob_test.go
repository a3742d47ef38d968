package glob_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/internal/glob"
	"dzplan/test/testenv"
)

func TestMatch(t *testing.T) {
	for _, tt := range []struct{ patterns, selected, rejected string }{
		{"**", "a .env a/b/c", ""},
		{"*.go", "a.go .go", "a/b.go a.md"},
		{"**/*.go", "a.go a/b/c.go", "a.go/b"},
		{"src/**", "src src/a src/a/b", "srcs/a"},
		{"./src/", "src/a src/a/b", "a"},
		{".", "a a/b", ""},
		{"a/**/b/*", "a/b/c a/x/b/b/c", "a/b a/b/c/d"},
		{"** !docs/** docs/keep.md", "a docs/keep.md", "docs/a.md"},
		{"!docs/**", "", "a docs/a"},
		{"{a,b/{c,d}}/*.{go,md}", "a/x.go b/d/x.md", "b/x.go"},
		{"a[!x]b", "ayb", "axb a/b"},
		{`\[id\]/é?`, "[id]/éè", "i/éè"},
		{"a***", "a ab", "a/b"},
		{"[", "", "["},
		{"src", "src src/a src/a/b", "srcs/a a/src"},
		{"** !docs docs/api", "a docs/api/a", "docs docs/a"},
	} {
		for _, path := range strings.Fields(tt.selected) {
			assert.True(t, glob.Match(strings.Fields(tt.patterns), path), "%s selects %s", tt.patterns, path)
		}
		for _, path := range strings.Fields(tt.rejected) {
			assert.False(t, glob.Match(strings.Fields(tt.patterns), path), "%s rejects %s", tt.patterns, path)
		}
	}
}

func TestCheck(t *testing.T) {
	for _, pattern := range []string{"**", "!a/*", "./a/", "a..b", "..a/b", "{a,b}/c", "~a", "a:b"} {
		assert.NoError(t, glob.Check(pattern), pattern)
	}
	for _, pattern := range []string{"/etc/**", "..", "../a", "a/../../b", "**/..", "!/a", "{a,/b}", "{a,{b,..}}/c", ".{.,a}/c", "~/.ssh/*", "C:/a", `C:\a`} {
		assert.ErrorIs(t, glob.Check(pattern), glob.ErrEscapes, pattern)
	}
	for _, pattern := range []string{"", "!", "[a", "{a", "a}", `a\`, "[a/b]", strings.Repeat("{a,b}", 30)} {
		require.Error(t, glob.Check(pattern), pattern)
		assert.NotErrorIs(t, glob.Check(pattern), glob.ErrEscapes, pattern)
	}
}

func TestHasWindowsSeparator(t *testing.T) {
	for pattern, want := range map[string]bool{
		`src\main.go`: true, `src\**`: true, `!v\2`: true,
		`src/**`: false, `a\*`: false, `\[id\].ts`: false, glob.Literal(`a\b**`): false,
	} {
		assert.Equal(t, want, glob.HasWindowsSeparator(pattern), pattern)
	}
}

func TestCheckPath(t *testing.T) {
	for _, path := range []string{"", ".", "a/..", "a/../b", "[odd"} {
		assert.NoError(t, glob.CheckPath(path), path)
	}
	for _, path := range []string{"/", "..", "a/../..", "./../a", "~"} {
		assert.ErrorIs(t, glob.CheckPath(path), glob.ErrEscapes, path)
	}
}

func TestRelations(t *testing.T) {
	for _, tt := range []struct {
		a, b              string
		overlap, aCoversB bool
	}{
		{"src/a/**", "src/b/**", false, false},
		{"*.go", "*.md", false, false},
		{"**/*.go", "**/*.md", false, false},
		{"** !docs/**", "docs/**", false, false},
		{"** !docs/**", "src/**", true, true},
		{"** !docs/** docs/a", "docs/**", true, false},
		{"**/*.go !**/*_test.go", "**/*_test.go", false, false},
		{"**/*.go", "docs/**", true, false},
		{"a*", "*b", true, false},
		{"[a-m]*", "[n-z]*", false, false},
		{"a/** b/**", "{a,b}/*.go", true, true},
		{"**/*", "**", true, true},
		{"*", "**", true, false},
		{"**", "", false, true},
		{"", "**", false, false},
		{"**", "[", true, false},
		{"src", "src/x/**", true, true},
		{"src/x/**", "src", true, false},
		{"a.txt", "**/*.go", false, false},
		{"** !docs", "docs/*.md", false, false},
	} {
		a, b := strings.Fields(tt.a), strings.Fields(tt.b)
		assert.Equal(t, tt.overlap, glob.Overlap(a, b), "Overlap(%q, %q)", a, b)
		assert.Equal(t, tt.overlap, glob.Overlap(b, a), "Overlap(%q, %q)", b, a)
		assert.Equal(t, tt.aCoversB, glob.Covers(a, b), "Covers(%q, %q)", a, b)
	}
}

func TestSearchThatGrowsTooLargeGivesTheSafeAnswer(t *testing.T) {
	hard := "*a" + strings.Repeat("?", 20)
	assert.True(t, glob.Overlap([]string{hard + "x"}, []string{hard + "y"}))
	assert.False(t, glob.Covers([]string{"**"}, []string{hard}))
}

func TestRelationsAgreeWithMatch(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := strings.Fields("a b a/ b/ * * ? **/ ** [ab] [!a] [a-b] {a,b/a} {,b}")
	list := func() (patterns []string) {
		for i := range 1 + random.IntN(3) {
			pattern := ""
			if i > 0 && random.IntN(2) == 0 {
				pattern = "!"
			}
			for range 1 + random.IntN(3) {
				pattern += pieces[random.IntN(len(pieces))]
			}
			patterns = append(patterns, pattern)
		}
		return patterns
	}
	names := strings.Fields("a b c aa ab ba bb ca aba")
	paths := slices.Clone(names)
	for _, x := range names {
		for _, y := range names {
			paths = append(paths, x+"/"+y, x+"/a/"+y)
		}
	}
	for range testenv.Samples(40, 300) {
		a, b := list(), list()
		overlap := glob.MayOverlap(a, b)
		covers := glob.Covers(glob.WithDirectories(a), glob.WithDirectories(b))
		for _, path := range paths {
			inA, inB := glob.Match(a, path), glob.Match(b, path)
			require.False(t, inA && inB && !overlap, "%q and %q share %s", a, b, path)
			require.False(t, inB && !inA && covers, "%q lacks %s of %q", a, path, b)
			require.Equal(t, inA, glob.MayOverlap(a, only(path)), "%q against %s", a, path)
		}
	}
}

// only selects a path, and nothing below it.
func only(path string) []string { return []string{path, "!" + path + "/*/**"} }

// FuzzAutomaton holds the search to doublestar's reading of a pattern.
func FuzzAutomaton(f *testing.F) {
	for _, pattern := range []string{"**/*.go", "[]-a]", `[\]a-]*`, "[z-a]", "{a,[,}]}/**", `\***`} {
		f.Add(pattern, "a")
	}
	f.Fuzz(func(t *testing.T, pattern, path string) {
		isPlain := func(s string) bool { return s != "" && strings.Trim(s, "abcz]-,") == "" }
		if len(pattern) > 12 || glob.Check(pattern) != nil || slices.ContainsFunc(strings.Split(path, "/"), func(s string) bool { return !isPlain(s) }) {
			return
		}
		require.Equal(t, glob.Match([]string{pattern}, path), glob.MayOverlap([]string{pattern}, only(path)))
	})
}

func TestRegions(t *testing.T) {
	goFiles := glob.RegionOf([]string{"**/*.go"})
	inTwo := goFiles.Within([]string{"{src,cmd}/**"})
	assert.False(t, inTwo.Without([]string{"src/**"}).Empty())
	assert.True(t, inTwo.Without([]string{"src/**"}).Without([]string{"cmd"}).SurelyEmpty())
	assert.False(t, inTwo.Without([]string{"src", "!**/*_test.go"}).Without([]string{"cmd"}).Empty())
	assert.True(t, inTwo.Within([]string{"docs/**"}).SurelyEmpty())

	inName := goFiles.Within([]string{"src"})
	assert.True(t, inName.Empty())
	assert.False(t, inName.SurelyEmpty())
}
