package drivers

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/runtime/backend"
)

func TestASkillWithABOMKeepsItsDescription(t *testing.T) {
	skill := t.TempDir()
	write(t, filepath.Join(skill, "SKILL.md"), "\ufeff---\r\ndescription: Chooses colours.\r\n---\r\nUse teal.\r\n")
	system, fault := systemWithSkills(backend.Request{Skills: []string{skill}}, true)
	require.Nil(t, fault)
	assert.Contains(t, system, "description: Chooses colours.\nRead ")
}

func TestASystemPromptThatIsTooLongForAnArgument(t *testing.T) {
	for _, protocol := range []string{"codex", "qwen"} {
		req := scriptRequest(t, protocol, "echo started >&2")
		req.System = strings.Repeat("x", maxSystemArgument-2)
		requireFault(t, call(t, req), backend.Failed, "started")
		req.System += "xxx"
		requireFault(t, call(t, req), backend.Rejected, "move some of the text to `prompt`")
	}
}
