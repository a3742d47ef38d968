//go:build gitleaks

package secrets

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/zricethezav/gitleaks/v8/config"
	"github.com/zricethezav/gitleaks/v8/detect"
)

// Each rule is tried on texts made from its own pattern, in files and on lines
// that its allowlists match.
func TestRulesAgreeWithTheDetectorOfGitleaks(t *testing.T) {
	whole := defaultConfig(t)
	files := []string{"", "a.go", "a.tf", "a.php", "a.yaml", "nuget.config", "a.bb"}
	frames := [][2]string{{"", ""}, {"one\ntwo ", "\nthree"}, {"RUN --mount=type=secret, ", " "}, {"\nLICENSE = \"", "\"\n"}}

	var reported, allowed int
	for _, r := range rules {
		detector := detect.NewDetector(config.Config{
			Rules: map[string]config.Rule{r.id: whole.Rules[r.id]}, Allowlists: whole.Allowlists, Keywords: keywordSet(r),
		})
		samples := sampler(r)
		for seed := range 2 {
			sample := samples.Example(seed)
			if seed == 0 && r.id == generic {
				sample = "api_key = " + guessed
			}
			for i, frame := range frames {
				text := frame[0] + sample + frame[1] + "\n" + r.keywords[0]
				for _, file := range files {
					if i > 0 && r.id != generic && r.path == nil && file != "" {
						continue
					}
					var want, got []string
					for _, f := range detector.Detect(detect.Fragment{Raw: text, FilePath: file}) { //nolint:staticcheck // it takes no other
						want = append(want, f.Secret)
					}
					for _, f := range r.find(file, newInput([]byte(text))) {
						got = append(got, text[f.Start:f.End])
					}
					require.True(t, slices.Equal(want, got), "%s in %q of %q: want %q, got %q", r.id, text, file, want, got)
					if len(want) > 0 {
						reported++
					} else if r.pattern.regexp().MatchString(text) {
						allowed++
					}
				}
			}
		}
	}
	assert.Greater(t, reported, 500)
	assert.Greater(t, allowed, 50)
}

func keywordSet(r rule) map[string]struct{} {
	set := map[string]struct{}{}
	for _, keyword := range r.keywords {
		set[keyword] = struct{}{}
	}
	return set
}
