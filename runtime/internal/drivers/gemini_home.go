package drivers

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/subosito/gotenv"

	"dzplan/runtime/backend"
)

// Gemini CLI takes retries, effort and much else from settings.json alone, and
// honours a second such file only if root owns it. So each call gets a home of
// its own that mirrors the user's: links to its files, login included, and a
// copy of its settings with the call's own added.

var geminiEnv = vendorEnv{
	key:       "GEMINI_API_KEY",
	tokens:    "GOOGLE_API_KEY GOOGLE_CLOUD_ACCESS_TOKEN GOOGLE_GENAI_USE_VERTEXAI GOOGLE_GENAI_USE_GCA",
	configDir: "GEMINI_CLI_HOME",
	settings: `GOOGLE_GEMINI_BASE_URL GOOGLE_VERTEX_BASE_URL GOOGLE_GENAI_API_VERSION GOOGLE_CLOUD_PROJECT
		GOOGLE_CLOUD_PROJECT_ID GOOGLE_CLOUD_QUOTA_PROJECT GOOGLE_CLOUD_LOCATION GEMINI_MODEL
		GEMINI_API_KEY_AUTH_MECHANISM GEMINI_CLI_CUSTOM_HEADERS GEMINI_CLI_SYSTEM_SETTINGS_PATH
		GEMINI_CLI_SYSTEM_DEFAULTS_PATH GEMINI_TELEMETRY_ENABLED`,
}

const (
	geminiKeyAuth    = "gemini-api-key"
	geminiVertexAuth = "vertex-ai"
	geminiLoginAuth  = "oauth-personal"
)

// geminiUser is the user's own configuration.
type geminiUser struct {
	home     string // holds .gemini
	env      env
	settings settings
	auth     string // the way of signing in; "" if there is none
	err      error  // the settings could not be read
}

func readGeminiUser(s backend.Setup) geminiUser {
	e := geminiEnv.environment(s)
	u := geminiUser{home: cmp.Or(e.get(geminiEnv.configDir), e.get("HOME"))}
	u.settings, u.err = readSettings(filepath.Join(u.home, ".gemini", "settings.json"))

	// The CLI would not find the user's .env file from the mirror, or as a reviewer.
	s.Environ = append(readDotEnv(u.home), s.Environ...)
	u.env = geminiEnv.environment(s)

	selected, _ := u.settings.section("security", "auth")["selectedType"].(string)
	switch {
	case s.Backend.KeyEnv != "":
		u.auth = geminiKeyAuth
	case selected != "":
		u.auth = selected
	case u.env.get("GOOGLE_GENAI_USE_GCA") == "true":
		u.auth = geminiLoginAuth
	case u.env.get("GOOGLE_GENAI_USE_VERTEXAI") == "true":
		u.auth = geminiVertexAuth
	case u.env.get(geminiEnv.key) != "":
		u.auth = geminiKeyAuth
	}
	if u.auth == geminiVertexAuth {
		u.env = geminiEnv.environment(s, "GOOGLE_APPLICATION_CREDENTIALS", "CLOUDSDK_CONFIG")
	}
	return u
}

func readDotEnv(home string) []string {
	for _, path := range []string{filepath.Join(home, ".gemini", ".env"), filepath.Join(home, ".env")} {
		data, err := os.ReadFile(path)
		if err != nil {
			continue
		}
		values := gotenv.Parse(bytes.NewReader(data))
		var e []string
		for _, name := range slices.Sorted(maps.Keys(values)) {
			e = append(e, name+"="+values[name])
		}
		return e
	}
	return nil
}

func (u geminiUser) credential(s backend.Setup) (name string, metered bool) {
	switch u.auth {
	case "":
		return "", false
	case geminiLoginAuth:
		return "Gemini CLI's Google login", false
	case geminiKeyAuth:
		return cmp.Or(geminiEnv.keyName(s, u.env.first(geminiEnv.key)), "Gemini CLI's stored API key"), true
	case geminiVertexAuth:
		return "Google Vertex AI", true
	}
	return u.auth + " in Gemini CLI's settings", true
}

// policies returns where the user's own rules for tools are.
func (u geminiUser) policies() []string {
	var paths []string
	listed, _ := u.settings["policyPaths"].([]any)
	for _, entry := range listed {
		if path, ok := entry.(string); ok {
			paths = append(paths, expandHome(u.home, path))
		}
	}
	if paths == nil {
		return []string{filepath.Join(u.home, ".gemini", "policies")}
	}
	return paths
}

// buildHome fills an empty directory to serve as the CLI's home for one call.
func (u geminiUser) buildHome(home, policy string, req backend.Request) error {
	userDir := filepath.Join(u.home, ".gemini")
	callDir := filepath.Join(home, ".gemini")
	if err := os.Mkdir(callDir, 0o700); err != nil {
		return err
	}
	entries, _ := os.ReadDir(userDir) // there may be none
	notLinked := []string{"settings.json", ".env", "tmp", "history", "projects.json"}
	for _, entry := range entries {
		if name := entry.Name(); !slices.Contains(notLinked, name) {
			if err := os.Symlink(filepath.Join(userDir, name), filepath.Join(callDir, name)); err != nil {
				return err
			}
		}
	}
	if err := os.Symlink(filepath.Join(u.home, ".agents"), filepath.Join(home, ".agents")); err != nil {
		return err
	}
	u.overrideSettings(req)
	// There it outranks the user's rules. Unlike --admin-policy, this adds to an administrator's.
	u.settings.add("adminPolicyPaths", policy)
	data, err := json.Marshal(u.settings)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(callDir, "settings.json"), data, 0o600)
}

func (u geminiUser) overrideSettings(req backend.Request) {
	s := u.settings
	s.section("general")["maxAttempts"] = 1
	s.section("general")["enableAutoUpdate"] = false
	if u.auth != "" {
		s.section("security", "auth")["selectedType"] = u.auth
	}
	// Or @word would inline any file with that word in its name.
	s.section("context", "fileFiltering")["enableRecursiveFileSearch"] = false
	if req.Effort != "" {
		s.section("modelConfigs").add("customOverrides", geminiEffort(req.Effort)...)
	}
	if isReview(req) {
		s.section("security", "folderTrust")["enabled"] = false // or it would refuse to start where it has no trust
		s.section("advanced")["ignoreLocalEnv"] = true
		s.section("hooksConfig")["enabled"] = false
		s.section("skills")["enabled"] = false
		s.section("experimental")["enableAgents"] = false
		delete(s, "mcpServers")
		delete(s.section("context"), "includeDirectories")
	}
}

// geminiEffort returns an override for each generation of models, since one
// takes a level and the other a number of tokens.
func geminiEffort(effort string) []any {
	level, budget := "HIGH", 24576
	switch effort {
	case "none", "minimal", "low":
		level, budget = "LOW", 1024
	case "medium":
		budget = 8192
	}
	override := func(base, name string, value any) settings {
		s := settings{}
		s.section("match")["model"] = base
		s.section("modelConfig", "generateContentConfig", "thinkingConfig")[name] = value
		return s
	}
	return []any{override("chat-base-3", "thinkingLevel", level), override("chat-base-2.5", "thinkingBudget", budget)}
}

// settings is a JSON object.
type settings map[string]any

// section returns the object at a path, making it if need be.
func (s settings) section(path ...string) settings {
	for _, name := range path {
		inner, ok := s[name].(map[string]any)
		if !ok {
			inner = map[string]any{}
			s[name] = inner
		}
		s = inner
	}
	return s
}

// add appends to a list, making it if need be.
func (s settings) add(name string, values ...any) {
	list, _ := s[name].([]any)
	s[name] = append(list, values...)
}

var stringOrComment = lazyRegexp(`"(?:[^"\\]|\\.)*"|//[^\n]*|(?s:/\*.*?\*/)`)

// readSettings reads JSON with comments. The result is never nil.
func readSettings(path string) (settings, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return settings{}, nil
	}
	var s settings
	if err == nil {
		text := strings.TrimPrefix(string(data), "\ufeff")
		text = stringOrComment().ReplaceAllStringFunc(text, func(token string) string {
			if token[0] == '/' {
				return " "
			}
			return token
		})
		err = json.Unmarshal([]byte(text), &s)
		if err == nil && s == nil {
			err = errors.New("it is not an object")
		}
	}
	if err != nil {
		return settings{}, fmt.Errorf("cannot read Gemini CLI's settings in %s: %w", path, err)
	}
	return s, nil
}
