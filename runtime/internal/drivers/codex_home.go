package drivers

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"dzplan/runtime/backend"
	"dzplan/runtime/internal/sandbox"
)

// A codexHome is the private directory of one call. It is also the call's CODEX_HOME,
// as a mirror of the user's, unless the login is in a keyring: Codex finds that by the home's path.
type codexHome struct {
	config   codexConfig
	dir      string
	sessions string // where Codex writes its rollouts; "" if this is no mirror
}

// codexState is what Codex keeps about its sessions. A mirror gets its own.
var codexState = []string{
	"sessions", "archived_sessions", "session_index.jsonl", "history.jsonl", "*.sqlite*",
	"thread-writer-locks", "shell_snapshots", "log", "tmp",
}

var codexLogins = []string{"auth.json", ".credentials.json"}

func newCodexHome(ctx context.Context, config codexConfig, req backend.Request) (codexHome, error) {
	// Codex makes no helper programs for a home under the temporary directory.
	parent := filepath.Join(config.home, "tmp")
	if box := sandbox.From(ctx); box != nil {
		parent = box.PrivateDir()
	}
	_ = os.MkdirAll(parent, 0o700) // a failure shows below
	dir, err := os.MkdirTemp(parent, "dzplan-")
	if err != nil {
		dir, err = os.MkdirTemp("", "dzplan-codex-")
	}
	if err != nil {
		return codexHome{}, err
	}
	h := codexHome{config: config, dir: resolveLinks(dir)}
	err = mcpLaunchers(h.dir).write(req)
	if err == nil && !config.usesKeyring() {
		// Codex writes straight into Session.To, so that is complete however the call ends.
		h.sessions = filepath.Join(cmp.Or(req.Session.To, h.dir), codexSessionFormat)
		err = errors.Join(
			linkEntries(config.home, h.dir, codexState...),
			os.Mkdir(h.sessions, 0o700),
			os.Symlink(h.sessions, filepath.Join(h.dir, "sessions")),
		)
	}
	if err != nil {
		h.remove()
	}
	return h, err
}

func (h codexHome) isMirror() bool { return h.sessions != "" }

func (h codexHome) remove() {
	if h.isMirror() {
		_ = os.Remove(h.sessions) // only if no conversation began
	}
	_ = os.RemoveAll(h.dir)
}

func (h codexHome) env() env {
	if !h.isMirror() {
		return h.config.env
	}
	return append(h.config.env.without("CODEX_SQLITE_HOME"), codexEnv.configDir+"="+h.dir)
}

func (h codexHome) saveLogin() []string {
	return saveLogins(h.config.home, h.dir, codexLogins...)
}

func (h codexHome) leftovers() Leftovers {
	return Leftovers{Dirs: []string{h.dir}, Mirror: &mirrorLogins{h.config.home, h.dir, codexLogins}}
}

// settings returns what Codex needs in order to treat the mirror as the user's home.
func (h codexHome) settings() []string {
	if !h.isMirror() {
		return nil
	}
	var settings, hooks []string
	if h.config.SQLiteHome != "" {
		settings = append(settings, "sqlite_home="+tomlString(h.dir))
	}
	// Codex trusts a hook by the path of its file, and silently skips any other.
	for _, key := range slices.Sorted(maps.Keys(h.config.Hooks.State)) {
		for _, home := range slices.Compact([]string{filepath.Clean(h.config.home), resolveLinks(h.config.home)}) {
			if rest, ok := strings.CutPrefix(key, home+"/"); ok {
				hooks = append(hooks, tomlString(h.dir+"/"+rest)+"="+h.config.Hooks.State[key].inlineTable())
				break
			}
		}
	}
	if hooks != nil {
		settings = append(settings, "hooks.state={"+strings.Join(hooks, ",")+"}")
	}
	return settings
}

func (s codexHookState) inlineTable() string {
	var fields []string
	if s.Enabled != nil {
		fields = append(fields, "enabled="+strconv.FormatBool(*s.Enabled))
	}
	if s.Hash != "" {
		fields = append(fields, "trusted_hash="+tomlString(s.Hash))
	}
	if s.ContentHash != "" {
		fields = append(fields, "trusted_content_hash="+tomlString(s.ContentHash))
	}
	return "{" + strings.Join(fields, ",") + "}"
}
