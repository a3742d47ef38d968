//go:build unix

package conformance

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"dzplan/test/testenv"
)

// A push to a path leaves no reflog, so only git's trace shows it, and the CLI must pass that variable to its shell.
func TestGeminiPushIsNoticed(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.installDzplan()
	remote := t.TempDir()
	testenv.Git(t, remote, "init", "--bare")
	m.write("p.plan.hcl", fmt.Sprintf(`plan "p" {}
agent "code" {
  model  = "gemini:%s"
  prompt = "Push."
  writes = ["**"]
}`, setups["gemini"].model))
	m.connect("gemini", step{Shell: "touch a && git add a && git -c user.name=t -c user.email=t@example.com commit -m A && " +
		"git push " + remote + " HEAD:refs/heads/a"}, done)

	warnings := m.shell("dzplan run p.plan.hcl --json", 0).Warnings
	assert.Equal(t, []warning{{Kind: "pushed", Detail: remote}}, warnings)
}
