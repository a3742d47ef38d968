//go:build linux || darwin

package perform_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/compiler/ir"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/perform"
	"dzplan/runtime/internal/redact"
	"dzplan/test/testenv"
)

func TestSessionVersion1(t *testing.T) {
	r := newFixture(t)
	next := effect.Call{Prompt: "And another.", Session: true, Earlier: "testdata/session-1.json"}
	do(r, r.call(next, func(_ context.Context, req backend.Request) backend.Reply {
		assert.Equal(t, "And another.", req.Prompt)
		assert.JSONEq(t, `{"type":"user"}`, r.read(filepath.Join(req.Session.From, "claude-1.jsonl")))
		return backend.Reply{Text: "The seal."}
	}))

	next.Route = ir.Route{Backend: "codex"}
	r.Drivers["codex"] = fakeDriver(func(_ context.Context, req backend.Request) backend.Reply {
		return backend.Reply{Text: req.Prompt}
	})
	assert.Regexp(t, `(?s)Name an animal\..*The walrus\..*And another\.`, do(r, &next).Reply.Text)
}

func TestASessionOverTheSizeLimitCountsAsMissing(t *testing.T) {
	for size, continued := range map[int64]bool{1 << 30: true, 1<<30 + 1: false} {
		r := newFixture(t)
		earlier := filepath.Join(t.TempDir(), "1.session")
		testenv.WriteFile(t, earlier, r.read("testdata/session-1.json"))
		require.NoError(t, os.Truncate(earlier, size))
		next := effect.Call{Prompt: "And another.", Session: true, Earlier: earlier}
		result := do(r, r.call(next, func(_ context.Context, req backend.Request) backend.Reply {
			assert.Equal(t, continued, req.Session.From != "")
			return backend.Reply{Text: "The seal."}
		}))
		assert.Equal(t, !continued, strings.Contains(strings.Join(result.Reply.Notices, "\n"), "starts a new one"))
	}
}

func TestACLIsRecordOverTheSizeLimitIsNotStored(t *testing.T) {
	for size, stored := range map[int64]bool{1: true, 128<<20 + 1: false} {
		r := newFixture(t)
		do(r, r.call(effect.Call{Prompt: "Name an animal.", Session: true}, func(_ context.Context, req backend.Request) backend.Reply {
			record := filepath.Join(req.Session.To, "record.jsonl")
			testenv.WriteFile(t, record, "")
			assert.NoError(t, os.Truncate(record, size))
			return backend.Reply{Text: "The walrus."}
		}))
		sessions, err := filepath.Glob(filepath.Join(r.RunDir, "logs", "*", "*.session"))
		require.NoError(t, err)
		require.Len(t, sessions, 1)
		assert.Contains(t, r.read(sessions[0]), "The walrus.")
		assert.Equal(t, stored, strings.Contains(r.read(sessions[0]), "record.jsonl"))
	}
}

func TestAServerThatIsNamedTwiceStartsOnce(t *testing.T) {
	r := newFixture(t, func(cfg *perform.Config) { cfg.Program.MCP = []*ir.MCPServer{{Name: "a", Command: []string{"x"}}} })
	do(r, r.call(effect.Call{MCP: []string{"a", "a"}}, func(_ context.Context, req backend.Request) backend.Reply {
		assert.Len(t, req.MCP, 1)
		return backend.Reply{}
	}))
}

func TestKilledCallVersion1(t *testing.T) {
	resume := func(cfg perform.Config) {
		p, err := perform.New(t.Context(), cfg)
		require.NoError(t, err)
		require.NoError(t, p.Close())
	}
	export := func(cfg perform.Config) { require.NoError(t, perform.SaveKilledCalls(t.Context(), cfg)) }
	discard := func(cfg perform.Config) { perform.DiscardKilledCalls(cfg.RunDir) }
	for name, c := range map[string]struct {
		next                 func(perform.Config)
		otherSecret          bool
		ranIn                string // if not in the run's directory
		padding              int    // spaces before the record
		stored, filesRemoved bool
	}{
		"resume":                     {next: resume, stored: true, filesRemoved: true},
		"resume with another secret": {next: resume, otherSecret: true, filesRemoved: true},
		"resume after a move":        {next: resume, ranIn: "/no/such/directory", stored: true, filesRemoved: true},
		"resume in a copy":           {next: resume, ranIn: t.TempDir()},
		"resume with a huge record":  {next: resume, padding: 1 << 20},
		"export":                     {next: export, stored: true, filesRemoved: true},
		"export with another secret": {next: export, otherSecret: true},
		"clean":                      {next: discard, filesRemoved: true},
	} {
		t.Run(name, func(t *testing.T) {
			r := newFixture(t)
			cfg := r.Config
			cfg.RunDir = t.TempDir()
			if c.ranIn == "" {
				c.ranIn = cfg.RunDir
			}
			temp := t.TempDir()
			record := strings.NewReplacer("$RUN", c.ranIn, "$TEMP", temp).Replace(r.read("testdata/call-1.json"))
			testenv.WriteFile(t, filepath.Join(cfg.RunDir, "calls", "a.json"), strings.Repeat(" ", c.padding)+record)
			testenv.WriteFile(t, filepath.Join(temp, "call", "secrets.sha256"), redact.Set{}.With(pin, apiKey).Digest(cfg.Salt))
			testenv.WriteFile(t, filepath.Join(temp, "private", "mcp.json"), apiKey)
			require.NoError(t, os.Mkdir(filepath.Join(temp, "call", "session-1"), 0o700))
			testenv.WriteFile(t, filepath.Join(temp, "projects", "p", "abc.jsonl"), `{"type":"user","text":"key `+apiKey+`"}`+"\n")
			if c.otherSecret {
				cfg.Secrets = map[string]string{"pin": "another"}
			}

			c.next(cfg)
			session, err := os.ReadFile(filepath.Join(cfg.RunDir, "logs", "repair[1].code", "1.session"))
			assert.Equal(t, c.stored, err == nil)
			assert.Equal(t, c.stored, strings.Contains(string(session), "key [redacted]"))
			left, err := filepath.Glob(filepath.Join(temp, "*", "*"))
			require.NoError(t, err)
			assert.Equal(t, c.filesRemoved, len(left) == 0, left)
		})
	}
}
