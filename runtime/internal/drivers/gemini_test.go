//go:build unix

package drivers

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/runtime/backend"
)

func geminiDir(req backend.Request) string {
	return filepath.Join(env(req.Environ).get("HOME"), ".gemini")
}

func TestGeminiProviderChosenByTheProject(t *testing.T) {
	for file, text := range map[string]string{
		".gemini/settings.json": `{"security": {"auth": {"selectedType": "vertex-ai"}}}`,
		".gemini/.env":          "GOOGLE_GENAI_USE_VERTEXAI=true\nGOOGLE_GENAI_USE_GCA=false\n",
	} {
		req := scriptRequest(t, "gemini", "")
		write(t, filepath.Join(geminiDir(req), ".env"), "GOOGLE_GENAI_USE_GCA=true\n")
		write(t, filepath.Join(req.Root, file), text)
		assert.False(t, gemini{}.Status(req.Setup).Metered, "the project is not trusted")

		write(t, filepath.Join(geminiDir(req), "trustedFolders.json"), fmt.Sprintf(`{%q: "TRUST_FOLDER"}`, req.Root))
		assert.Equal(t, backend.Status{Installed: true, Credential: "Google Vertex AI", Metered: true}, gemini{}.Status(req.Setup), file)
		req.Access = backend.Review
		assert.Contains(t, strings.Join(call(t, req).Notices, "\n"), "the sign-in method vertex-ai", file)
	}
}

func TestGeminiRefreshedLoginIsKept(t *testing.T) {
	req := scriptRequest(t, "gemini", `cd "$GEMINI_CLI_HOME/.gemini"; echo refreshed >new; mv new oauth_creds.json`)
	login := filepath.Join(geminiDir(req), "oauth_creds.json")
	write(t, login, "expired\n")
	call(t, req)
	data, err := os.ReadFile(login)
	require.NoError(t, err)
	assert.Equal(t, "refreshed\n", string(data))

	require.NoError(t, os.Remove(login))
	call(t, req)
	assert.NoFileExists(t, login, "the user has logged out")
}

func TestGeminiSandboxStaysOn(t *testing.T) {
	var printed bytes.Buffer
	req := scriptRequest(t, "gemini", "env >&2")
	req.Environ = append(req.Environ, "GEMINI_SANDBOX=no-such-program", "SANDBOX_MOUNTS=/mine", "CODE_ASSIST_ENDPOINT=e")
	req.ErrLog = &printed
	call(t, req)
	assert.Contains(t, printed.String(), "GEMINI_SANDBOX=no-such-program\n")
	assert.Contains(t, printed.String(), "CODE_ASSIST_ENDPOINT=e\n")
	assert.Regexp(t, `SANDBOX_MOUNTS=/\S+/policy\.toml,/mine\n`, printed.String())
	requireFault(t, backend.Reply{Fault: gemini{}.Check(t.Context(), req.Setup, backend.Write)}, backend.Rejected, "needs no-such-program")

	req.Session.From = storedConversation(t)
	requireFault(t, call(t, req), backend.SessionLost, "sandbox")
	req.System = "Be brief."
	requireFault(t, call(t, req), backend.Rejected, "cannot be passed into")
}

func TestGeminiReviewerTakesNoServer(t *testing.T) {
	req := scriptRequest(t, "gemini", "")
	req.Access = backend.Review
	req.MCP = []backend.MCPServer{{Name: "a", Command: []string{"true"}}}
	requireFault(t, call(t, req), backend.Rejected, "remove mcp from the review")
}

func TestGeminiKeepsAStoredConversationAfterAFault(t *testing.T) {
	var printed bytes.Buffer
	req := scriptRequest(t, "gemini", `cat "$2" >&2`)
	req.Session = backend.Session{From: storedConversation(t), To: t.TempDir()}
	req.ErrLog = &printed
	require.NotNil(t, call(t, req).Fault)
	assert.True(t, strings.HasSuffix(printed.String(), `"First."}`+"\n"), printed.String())
	assert.FileExists(t, filepath.Join(req.Session.To, geminiSessionFormat))

	req.Session = backend.Session{From: t.TempDir()}
	requireFault(t, call(t, req), backend.SessionLost, "cannot read")
}

func TestSkillIsInlinedForAModelThatCannotRead(t *testing.T) {
	dir := t.TempDir()
	write(t, filepath.Join(dir, "SKILL.md"), "---\r\ndescription: Paints.\r\n---\r\nUse teal.\r\n")
	for _, canRead := range []bool{true, false} {
		system, fault := systemWithSkills(backend.Request{Skills: []string{dir}}, canRead)
		require.Nil(t, fault)
		assert.Contains(t, system, "description: Paints.")
		assert.Equal(t, !canRead, strings.Contains(system, "Use teal."))
	}
}
