package drivers

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"dzplan/runtime/backend"
)

// Gemini CLI takes retries, effort and much else from settings.json alone, and
// honours a second such file only if root owns it. So each call gets a home of
// its own that mirrors the user's: links to its files, login included, and a
// copy of its settings with the call's own added.

const geminiPolicyFile = "policy.toml"

// geminiLogins are the files in which the CLI saves a login that it has refreshed.
var geminiLogins = []string{
	"oauth_creds.json", "google_accounts.json", "gemini-credentials.json", "mcp-oauth-tokens.json", "a2a-oauth-tokens.json",
}

// buildHome fills an empty directory to serve as the CLI's home for one call.
func (u geminiUser) buildHome(home, system string, req backend.Request) error {
	callDir := filepath.Join(home, ".gemini")
	if err := os.Mkdir(callDir, 0o700); err != nil {
		return err
	}
	if err := linkEntries(u.dir(), callDir, "settings.json", ".env", "tmp", "history", "projects.json"); err != nil {
		return err
	}
	policy := filepath.Join(home, geminiPolicyFile)
	servers := u.serverNames(req)
	u.overrideSettings(req)
	u.addServers(req, servers, mcpLaunchers(home))
	// There it outranks the user's rules. Unlike --admin-policy, this adds to an administrator's.
	u.settings.add("adminPolicyPaths", policy)
	data, err := json.Marshal(u.settings)
	if err != nil {
		return err
	}
	return errors.Join(
		os.Symlink(filepath.Join(u.home, ".agents"), filepath.Join(home, ".agents")),
		os.WriteFile(policy, []byte(geminiPolicy(req, servers)), 0o600),
		os.WriteFile(filepath.Join(callDir, "settings.json"), data, 0o600),
		mcpLaunchers(home).write(req),
		addGeminiSystem(filepath.Join(callDir, "GEMINI.md"), system),
	)
}

// geminiImport matches what the CLI takes for an import in GEMINI.md, and the code that it leaves alone.
var geminiImport = lazyRegexp("(?s)```.*?```|`[^`]*`|(?:^|\\s)@[A-Za-z./]")

// addGeminiSystem replaces the link to the user's GEMINI.md, which is part of the
// system prompt, with a copy that ends in the stage's.
func addGeminiSystem(path, system string) error {
	if system == "" {
		return nil
	}
	users, _ := os.ReadFile(path) // there may be none
	if err := os.RemoveAll(path); err != nil {
		return err
	}
	system = geminiImport().ReplaceAllStringFunc(system, func(match string) string {
		if match[0] == '`' {
			return match
		}
		return strings.Replace(match, "@", `\@`, 1)
	})
	return os.WriteFile(path, []byte(string(users)+"\n\n"+system+"\n"), 0o600)
}

func (u geminiUser) overrideSettings(req backend.Request) {
	s := u.settings
	s.at("general")["maxAttempts"] = 1
	s.at("general")["enableAutoUpdate"] = false
	if u.auth != "" {
		s.at("security", "auth")["selectedType"] = u.auth
	}
	// Or @word would inline any file with that word in its name.
	s.at("context", "fileFiltering")["enableRecursiveFileSearch"] = false
	if req.Effort != "" {
		s.at("modelConfigs").add("customOverrides", geminiEffort(req.Effort)...)
	}
	if req.MaxTurns > 0 {
		s.at("model")["maxSessionTurns"] = req.MaxTurns
	}
	if isReview(req) {
		s.at("security", "folderTrust")["enabled"] = false // or it would refuse to start where it has no trust
		s.at("advanced")["ignoreLocalEnv"] = true
		s.at("hooksConfig")["enabled"] = false
		s.at("skills")["enabled"] = false
		s.at("experimental")["enableAgents"] = false
		delete(s, "mcpServers")
		delete(s.at("context"), "includeDirectories")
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
	override := func(base, name string, value any) jsonObject {
		s := jsonObject{}
		s.at("match")["model"] = base
		s.at("modelConfig", "generateContentConfig", "thinkingConfig")[name] = value
		return s
	}
	return []any{override("chat-base-3", "thinkingLevel", level), override("chat-base-2.5", "thinkingBudget", budget)}
}
