package secrets

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// Each text has samples of a rule's pattern, whole, cut and respelt, between bytes that may or may not end a match.
func TestRegionsHoldExactlyTheMatchesOfTheWholeText(t *testing.T) {
	separators := []string{"", " ", "\n", "x", "_", "(", "\"", "\x00", "\xff", "é", "\u212a", "\\n", "="}
	respell := strings.NewReplacer("s", "\u017f", "k", "\u212a")
	random := rand.New(rand.NewPCG(1, 2))
	matches := 0
	for _, r := range rules {
		samples := sampler(r)
		for seed := range 3 {
			sample := samples.Example(seed)
			pieces := []string{sample, sample, sample[:len(sample)/2], sample[1:], strings.ToUpper(sample), respell.Replace(sample)}
			var text []byte
			for range 8 {
				text = append(text, pieces[random.IntN(len(pieces))]...)
				text = append(text, separators[random.IntN(len(separators))]...)
			}
			want := r.pattern.regexp().FindAllSubmatchIndex(text, -1)
			require.Equal(t, want, r.pattern.matches(newInput(text)), "%s in %q", r.id, text)
			matches += len(want)
		}
	}
	assert.Greater(t, matches, 1000)
}

func TestEveryKeywordIsFoundInAnyCaseAndPlace(t *testing.T) {
	for _, r := range rules {
		for _, keyword := range r.keywords {
			for _, text := range []string{keyword, "\xff" + strings.ToUpper(keyword), strings.ReplaceAll(keyword, "k", "\u212a") + "."} {
				require.True(t, newInput([]byte(text)).keywords()[keyword], "%q", text)
			}
		}
	}
}

func TestPatternsAreRunOnLittleOfALargeFile(t *testing.T) {
	binary := make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(binary)
	entry := `"node_modules/api-token": {"resolved": "https://packages.example.invalid/key.tgz", "integrity": "sha512-eySK=="},` + "\n"
	for name, text := range map[string][]byte{"binary": binary, "lock file": bytes.Repeat([]byte(entry), 1000)} {
		in := newInput(text)
		found := in.keywords()
		tried := 0
		searched := 0
		for _, r := range rules {
			if !r.hasKeyword(found) {
				continue
			}
			tried++
			for _, region := range newRegionFinder(r.pattern.source()).regions(in) {
				searched += region.end - region.start
			}
		}
		assert.Greater(t, tried, 2, name)
		assert.Less(t, searched, len(text)/100, name)
	}
}

// A rule with no anchor is run on the whole text, so its keywords must be too long to occur by chance.
func TestOnlyRulesWithRareKeywordsLackAnAnchor(t *testing.T) {
	var lacking []string
	for _, r := range rules {
		if newRegionFinder(r.pattern.source()).anchors == nil {
			lacking = append(lacking, r.id)
		}
	}
	assert.Equal(t, []string{"sourcegraph-access-token"}, lacking)
}

// sampler leaves out the word boundaries, which the generator meets only by chance.
func sampler(r rule) *rapid.Generator[string] {
	return rapid.StringMatching(strings.NewReplacer(`\\`, `\\`, `\b`, "", `\B`, "").Replace(r.pattern.anyOf[0]))
}
