package drivers

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/pelletier/go-toml/v2"

	"dzplan/runtime/backend"
)

var codexEnv = vendorEnv{
	key:       "CODEX_API_KEY",
	otherKey:  "OPENAI_API_KEY",
	tokens:    "OPENAI_API_KEY CODEX_ACCESS_TOKEN",
	configDir: "CODEX_HOME",
	settings: `OPENAI_BASE_URL OPENAI_ORGANIZATION OPENAI_PROJECT CODEX_CA_CERTIFICATE CODEX_OSS_BASE_URL
		CODEX_OSS_PORT`,
}

// codexConfig is what the driver needs to know of the user's config.toml.
type codexConfig struct {
	Provider   string                   `toml:"model_provider"`
	Providers  map[string]codexProvider `toml:"model_providers"`
	BaseURL    string                   `toml:"openai_base_url"`
	Profile    string                   `toml:"profile"`
	MCPServers map[string]codexServer   `toml:"mcp_servers"`
	Projects   map[string]codexProject  `toml:"projects"`

	home       string
	env        env
	unparsable bool // the file is there but was not understood
}

type codexProvider struct {
	EnvKey     string            `toml:"env_key"`
	EnvHeaders map[string]string `toml:"env_http_headers"`
	UsesLogin  bool              `toml:"requires_openai_auth"`
}

type codexProject struct {
	TrustLevel string `toml:"trust_level"`
}

type codexServer struct {
	URL string `toml:"url"`
}

func readCodexFile(path string) (c codexConfig) {
	if data, err := os.ReadFile(path); err == nil {
		c.unparsable = toml.Unmarshal(data, &c) != nil
	}
	return c
}

func readCodexConfig(s backend.Setup) codexConfig {
	e := codexEnv.environment(s)
	home := cmp.Or(e.get(codexEnv.configDir), filepath.Join(e.get("HOME"), ".codex"))
	c := readCodexFile(filepath.Join(home, "config.toml"))
	c.home = home
	provider := c.Providers[c.Provider]
	extra := slices.Collect(maps.Values(provider.EnvHeaders))
	if c.Provider == "amazon-bedrock" {
		extra = append(extra, "AWS_*")
	}
	v := codexEnv
	v.key = cmp.Or(provider.EnvKey, v.key)
	c.env = v.environment(s, extra...)
	return c
}

func (c codexConfig) usesOpenAI() bool { return c.Provider == "" || c.Provider == "openai" }

func (c codexConfig) credential(s backend.Setup) (name string, metered bool) {
	switch provider := c.Providers[c.Provider]; {
	case provider.EnvKey != "":
		return cmp.Or(s.Backend.KeyEnv, provider.EnvKey), true
	case !c.usesOpenAI() && !provider.UsesLogin:
		return "provider " + c.Provider + " in Codex's config.toml", true
	case c.env.get(codexEnv.key) != "": // it does not send OPENAI_API_KEY
		return codexEnv.keyName(s, codexEnv.key), true
	case c.env.get("CODEX_ACCESS_TOKEN") != "":
		return "CODEX_ACCESS_TOKEN", false
	}
	var auth struct {
		Mode   string    `json:"auth_mode"`
		Key    string    `json:"OPENAI_API_KEY"`
		Tokens *struct{} `json:"tokens"`
	}
	readJSON(filepath.Join(c.home, "auth.json"), &auth)
	switch {
	case auth.Key != "" && auth.Mode != "chatgpt":
		return "Codex's stored API key", true
	case auth.Tokens != nil:
		return "Codex's ChatGPT login", false
	}
	return "", false
}

// withoutRetries returns the settings that leave retries to the run.
//
// Retries belong to a provider, and the built-in one cannot be changed, so a
// copy takes its place. That must never send a prompt where the user did not
// intend, so Codex keeps its few retries where flags or a system-wide file may
// choose the provider, and with a ChatGPT login, whose service only the built-in
// provider is known to suit.
func (c codexConfig) withoutRetries(s backend.Setup) []string {
	const once = "request_max_retries=0,stream_max_retries=0"
	settings := []string{"features.unbounded_connection_retries=false"}
	if !c.usesOpenAI() {
		if _, declared := c.Providers[c.Provider]; declared && c.Provider != "amazon-bedrock" {
			settings = append(settings, "model_providers={"+tomlString(c.Provider)+"={"+once+"}}")
		}
		return settings
	}
	_, hasKey := c.credential(s)
	chosenElsewhere := len(s.Backend.Command) > 1 || c.Profile != "" ||
		exists("/etc/codex") || exists(filepath.Join(c.home, "managed_config.toml"))
	if !hasKey || chosenElsewhere || c.unparsable {
		return settings
	}
	providerCopy := `name="OpenAI",wire_api="responses",requires_openai_auth=true,` + once +
		`,env_http_headers={OpenAI-Organization="OPENAI_ORGANIZATION",OpenAI-Project="OPENAI_PROJECT"}`
	if c.BaseURL != "" {
		providerCopy += ",base_url=" + tomlString(c.BaseURL)
	}
	return append(settings, "model_provider=dzplan", "model_providers.dzplan={"+providerCopy+"}")
}
