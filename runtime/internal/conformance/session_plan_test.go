//go:build unix

package conformance

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/test/fakeapi"
)

const sessionPlan = `plan "talk" {}

exec "shot" { command = ["cat", "shot.png"] }

agent "first" {
  model    = "opus"
  session  = "talk"
  prompt   = "Describe the picture."
  attach   = { shot = exec.shot.stdout }
  attempts = 1
}

pause "approve" { after = [agent.first] }

agent "second" {
  model   = "sonnet"
  session = "talk"
  prompt  = "Say more."
  after   = [pause.approve]
}

output "said" { value = try(agent.second.text, "") }
`

// A conversation outlives an error in its middle, and an export to a machine on
// which Claude Code has never run.
func TestSessionOfAPlan(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.installDzplan()
	picture := noisePNG(t, 32)
	m.write("shot.png", string(picture))
	m.write("notes.txt", "The sky is green.\n")
	m.write("talk.plan.hcl", sessionPlan)
	before := m.connect("claude", step{Read: m.path("notes.txt")}, step{Error: fakeapi.Overloaded}, step{Text: "It is noise."})

	paused := m.shell("dzplan run talk.plan.hcl --run-id talk --json", 75)
	assert.Equal(t, 1, paused.Spent.Calls)
	require.Len(t, before.Requests(), 3)
	assert.Contains(t, before.Requests()[0].Texts(), base64.StdEncoding.EncodeToString(picture))
	assert.True(t, before.Requests()[2].Says("The sky is green."), "what it read before the error")

	archive := filepath.Join(t.TempDir(), "talk.run")
	m.shell("dzplan runs export talk "+archive+" >&2 && echo {}", 0)
	other := newMachine(t)
	other.installDzplan()
	require.NoError(t, os.WriteFile(other.path("shot.png"), picture, 0o644))
	after := other.connect("claude", step{Text: "Grey noise."})
	completed := other.shell("dzplan runs import "+archive+" >&2 && dzplan resume talk --arg approve=yes --json", 0)

	assert.Equal(t, map[string]any{"said": "Grey noise."}, completed.Outputs)
	assert.Equal(t, 3*(fakeapi.InputTokens+fakeapi.OutputTokens), completed.Spent.Tokens)
	require.Len(t, after.Requests(), 1)
	assert.True(t, after.Requests()[0].Says("It is noise."))
	assert.False(t, after.Requests()[0].Says("This continues a conversation"), "it needed no transcript")
}
