//go:build unix

package conformance

import (
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/runtime/backend"
	"dzplan/runtime/internal/drivers"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/projecttest"
	"dzplan/runtime/internal/snapshot"
)

func TestIgnoredSettingsApplyInAWorkspace(t *testing.T) {
	forEachCLI(t, func(t *testing.T, cli string) {
		for _, place := range []string{"project", "workspace"} {
			tc := newTestCall(t, cli, backend.Write)
			tc.write(".gitignore", ".claude\n.codex\n.gemini\n")
			tc.write("keep.txt", "1\n")
			tc.write(".claude/settings.local.json", `{"permissions": {"deny": ["Bash(rm:*)"]}}`)
			tc.write(".codex/rules/mine.rules", `prefix_rule(pattern = ["rm"], decision = "forbidden")`)
			tc.write(".gemini/settings.json", `{"tools": {"exclude": ["run_shell_command"]}}`)
			if place == "workspace" {
				tc.Dir, _ = projecttest.Open(t, snapshot.Config{Root: tc.repo}).MustFork("w", effect.Fork{})
			}
			reply := tc.runScript(step{Shell: "rm keep.txt"}, done)
			require.Nil(t, reply.Fault, place)
			assert.FileExists(t, filepath.Join(tc.Dir, "keep.txt"), place)
		}
	})
}

func TestTranscript(t *testing.T) {
	forEachCLI(t, func(t *testing.T, cli string) {
		tc := newTestCall(t, cli, backend.Write)
		reply := tc.runScript(step{Write: tc.path("hello.txt"), Content: "hello\n"}, step{Shell: "cat hello.txt"}, done)
		require.Nil(t, reply.Fault)

		var got strings.Builder
		w := drivers.NewTranscript(tc.Backend.Protocol, &got)
		_, err := io.WriteString(w, tc.log.String())
		require.NoError(t, err)
		require.NoError(t, w.Close())
		assert.Regexp(t, `\A> .*hello\.txt.*\n(    .*\n)+> .*cat hello\.txt.*\n    hello\nDone\.\n\z`, got.String())
	}, "acp")
}
