package drivers

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"dzplan/runtime/backend"
	"dzplan/runtime/internal/fsutil"
)

const claudeLocalSettings = ".claude/settings.local.json"

// A claudeSource is one file of Claude Code's settings.
type claudeSource struct {
	name   string // for people
	broken bool   // it exists, but is not JSON

	APIKeyHelper string
	Env          map[string]any // the CLI also takes numbers and booleans
	Permissions  struct{ Allow, Ask []string }
	MCPServers   map[string]any
}

// claudeSettings are sources from the lowest precedence to the highest.
type claudeSettings []claudeSource

func parseClaudeSource(name string, data []byte) claudeSource {
	source := claudeSource{name: name}
	text := strings.TrimSpace(strings.TrimPrefix(string(data), "\ufeff"))
	source.broken = text != "" && !decodeEvent([]byte(text), &source)
	return source
}

// readClaudeSettings reads those of the files that exist.
func readClaudeSettings(paths ...string) claudeSettings {
	var settings claudeSettings
	for _, path := range paths {
		if data, err := os.ReadFile(path); err == nil {
			settings = append(settings, parseClaudeSource(path, data))
		}
	}
	return settings
}

func claudeConfigDir(e env) string {
	return cmp.Or(e.get(claudeEnv.configDir), filepath.Join(e.get("HOME"), ".claude"))
}

func claudeStateFile(e env) string {
	return filepath.Join(cmp.Or(e.get(claudeEnv.configDir), e.get("HOME")), ".claude.json")
}

func claudeProjectFiles(dir string) []string {
	if dir == "" {
		return nil
	}
	files := []string{filepath.Join(dir, ".claude", "settings.json")}
	for _, above := range slices.Backward(upToRepository(dir)) {
		files = append(files, filepath.Join(above, claudeLocalSettings))
	}
	return files
}

func claudeManagedFiles() []string {
	dir := "/etc/claude-code"
	if runtime.GOOS == "darwin" {
		dir = "/Library/Application Support/ClaudeCode"
	}
	parts, _ := filepath.Glob(filepath.Join(dir, "managed-settings.d", "*.json")) // the pattern is valid
	return append([]string{filepath.Join(dir, "managed-settings.json")}, parts...)
}

// loadClaudeSettings reads what the CLI will load, given the project's files. The
// backend's command may name one more file, relative to dir.
func loadClaudeSettings(s backend.Setup, e env, dir string, project []string) claudeSettings {
	settings := readClaudeSettings(claudeStateFile(e), filepath.Join(claudeConfigDir(e), "settings.json"))
	settings = append(settings, readClaudeSettings(project...)...)
	if _, value := cutFlag(s.Backend.Command, "--settings"); value != "" {
		data, _ := claudeFlagSettings(dir, value) // the call reports a missing file
		settings = append(settings, parseClaudeSource("--settings", data))
	}
	return append(settings, readClaudeSettings(claudeManagedFiles()...)...)
}

// claudeSettingsFor reads the settings that apply to a call.
func claudeSettingsFor(req backend.Request, e env) claudeSettings {
	var project []string
	if !isReview(req) {
		project = append(claudeProjectFiles(req.Dir), claudeCarriedFiles(req)...)
	}
	return loadClaudeSettings(req.Setup, e, req.Dir, project)
}

// claudeCarriedFiles are the user's own settings for the project. Git ignores them,
// so a worktree has none, and its calls would lose their provider and deny rules.
func claudeCarriedFiles(req backend.Request) []string {
	if isReview(req) || !inWorktree(req) || fsutil.TargetExists(filepath.Join(req.Dir, claudeLocalSettings)) {
		return nil
	}
	return claudeProjectFiles(req.Root)[1:]
}

// claudeFlagSettings returns the JSON that a value of --settings is or names.
func claudeFlagSettings(dir, value string) ([]byte, error) {
	if strings.HasPrefix(strings.TrimSpace(value), "{") {
		return []byte(value), nil
	}
	return os.ReadFile(fsutil.InDir(dir, value))
}

// apply returns the environment as the settings change it.
func (settings claudeSettings) apply(e env) env {
	e = slices.Clone(e)
	for _, source := range settings {
		for _, name := range slices.Sorted(maps.Keys(source.Env)) {
			if value := source.Env[name]; value != nil {
				e = append(e, fmt.Sprint(name, "=", value))
			}
		}
	}
	return e
}

// addSettings passes dzplan's settings. A second --settings would replace the one in
// the backend's command, so the two are merged.
func (c *claudeCall) addSettings() error {
	merged := map[string]any{}
	for _, path := range claudeCarriedFiles(c.req) {
		var local map[string]any
		readJSON(path, &local)
		mergeJSON(merged, local)
	}
	if len(merged)+len(c.settings) == 0 {
		return nil
	}
	var value string
	c.argv, value = cutFlag(c.argv, "--settings")
	if value != "" {
		var own map[string]any
		data, err := claudeFlagSettings(c.req.Dir, value)
		if err == nil {
			err = json.Unmarshal(data, &own)
		}
		if err != nil {
			return fmt.Errorf("cannot read the --settings in the command of backend %q: %w", c.req.Backend.Name, err)
		}
		mergeJSON(merged, own)
	}
	mergeJSON(merged, c.settings)
	data, err := json.Marshal(merged)
	if err != nil {
		return err
	}
	return c.addFile("--settings", "settings.json", data)
}

// mergeJSON merges as Claude Code does: objects by key, and lists by joining them.
func mergeJSON(into, from map[string]any) {
	for key, value := range from {
		switch added := value.(type) {
		case map[string]any:
			if old, ok := into[key].(map[string]any); ok {
				mergeJSON(old, added)
				continue
			}
		case []any:
			if old, ok := into[key].([]any); ok {
				value = append(old, added...)
			}
		}
		into[key] = value
	}
}

// cutFlag returns a command without a flag, and the flag's last value.
func cutFlag(argv []string, flag string) (rest []string, value string) {
	for i := 0; i < len(argv); i++ {
		joined, isJoined := strings.CutPrefix(argv[i], flag+"=")
		switch {
		case isJoined:
			value = joined
		case argv[i] == flag && i+1 < len(argv):
			i++
			value = argv[i]
		default:
			rest = append(rest, argv[i])
		}
	}
	return rest, value
}

// readJSON fills in what it can. A CLI reports its own broken files.
func readJSON(path string, into any) {
	if data, err := os.ReadFile(path); err == nil {
		_ = json.Unmarshal(withoutBOM(data), into)
	}
}
