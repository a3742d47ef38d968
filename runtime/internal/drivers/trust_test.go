package drivers

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"dzplan/runtime/backend"
	"dzplan/test/testenv"
)

func TestAWorktreeIsTrustedOnlyIfItsProjectIs(t *testing.T) {
	top := testenv.Repo(t)
	root := filepath.Join(top, "app")
	testenv.WriteFile(t, filepath.Join(root, "a"), "")
	home := t.TempDir()
	paths := strings.NewReplacer("ROOT", root, "TOP", top, "ABOVE", filepath.Dir(top))

	req := backend.Request{Setup: backend.Setup{Root: root}, Dir: t.TempDir(), Access: backend.Write}
	for config, want := range map[string]bool{
		``:                                false,
		`"TOP".trust_level = "trusted"`:   true,
		`"ROOT".trust_level = "trusted"`:  true,
		`"ABOVE".trust_level = "trusted"`: false,
		`"TOP".trust_level = "trusted", "ROOT".trust_level = "untrusted"`: false,
	} {
		file := filepath.Join(home, "config.toml")
		testenv.WriteFile(t, file, fmt.Sprintf("projects = { %s }", paths.Replace(config)))
		assert.Equal(t, want, readCodexFile(file).trustWorktree(req) != nil, config)
		review := req
		review.Access = backend.Review
		assert.Empty(t, readCodexFile(file).trustWorktree(review))
	}

	for rules, want := range map[string]bool{
		`{}`:                            false,
		`{"ABOVE": "TRUST_FOLDER"}`:     true,
		`{"TOP/other": "TRUST_PARENT"}`: true,
		`{"TOP/other": "TRUST_FOLDER"}`: false,
		`{"TOP": "TRUST_FOLDER", "ROOT": "DO_NOT_TRUST"}`: false,
	} {
		testenv.WriteFile(t, filepath.Join(home, ".gemini", "trustedFolders.json"), paths.Replace(rules))
		assert.Equal(t, want, geminiUser{home: home}.trusts(root), rules)
	}
}
