package drivers

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"dzplan/runtime/backend"
	"dzplan/runtime/internal/fsutil"
)

var codexEnv = vendorEnv{
	key:      "CODEX_API_KEY",
	otherKey: "OPENAI_API_KEY",
	tokens: `OPENAI_API_KEY CODEX_ACCESS_TOKEN OPENAI_FEDERATION_RULE_ID OPENAI_IDENTITY_TOKEN_FILE
		OPENAI_IDENTITY_TOKEN_SOURCE OPENAI_SPIFFE_AUDIENCE OPENAI_WORKLOAD_IDENTITY_CONTEXT`,
	configDir: "CODEX_HOME",
	settings: `OPENAI_BASE_URL OPENAI_ORGANIZATION OPENAI_PROJECT CODEX_CA_CERTIFICATE CODEX_OSS_BASE_URL
		CODEX_OSS_PORT`,
}

// codexConfig is what the driver needs to know of Codex's settings.
type codexConfig struct {
	Provider     string                   `toml:"model_provider"`
	Providers    map[string]codexProvider `toml:"model_providers"`
	BaseURL      string                   `toml:"openai_base_url"`
	Profile      string                   `toml:"profile"`
	MCPServers   map[string]codexServer   `toml:"mcp_servers"`
	Projects     map[string]codexProject  `toml:"projects"`
	Instructions string                   `toml:"developer_instructions"`
	LoginStore   string                   `toml:"cli_auth_credentials_store"`
	SQLiteHome   string                   `toml:"sqlite_home"`
	Hooks        struct {
		State map[string]codexHookState `toml:"state"` // by the path of the hook's file and its place there
	} `toml:"hooks"`

	home       string
	env        env
	localModel bool // the command has --oss
	unparsable bool // a file is there but was not understood
}

type codexHookState struct {
	Enabled     *bool  `toml:"enabled"`
	Hash        string `toml:"trusted_hash"`
	ContentHash string `toml:"trusted_content_hash"`
}

type codexProvider struct {
	EnvKey     string            `toml:"env_key"`
	EnvHeaders map[string]string `toml:"env_http_headers"`
	UsesLogin  bool              `toml:"requires_openai_auth"`
	AWS        map[string]any    `toml:"aws"`
}

type codexProject struct {
	TrustLevel string `toml:"trust_level"`
}

type codexServer struct {
	URL string `toml:"url"`
}

// codexLayers merges sources of settings as Codex does: table by table, and the later one wins.
type codexLayers struct {
	merged     jsonObject
	unparsable bool
}

func (l *codexLayers) addFile(path string) {
	if data, err := os.ReadFile(path); err == nil && !l.add(string(withoutBOM(data))) {
		l.unparsable = true
	}
}

func (l *codexLayers) add(text string) (ok bool) {
	var layer map[string]any
	if toml.Unmarshal([]byte(text), &layer) != nil {
		return false
	}
	l.merged = l.merged.merge(layer)
	return true
}

func (l *codexLayers) config() (c codexConfig) {
	data, err := toml.Marshal(l.merged)
	if err == nil {
		err = toml.Unmarshal(data, &c)
	}
	c.unparsable = l.unparsable || err != nil
	return c
}

// codexFlag returns the values of a flag in a backend's command. Short is "" if it has no short form.
func codexFlag(command []string, short, long string) []string {
	var values []string
	for i, arg := range command {
		switch {
		case arg == long || short != "" && arg == short:
			values = append(values, command[i+1:min(i+2, len(command))]...)
		case strings.HasPrefix(arg, long+"="):
			values = append(values, arg[len(long)+1:])
		case short != "" && strings.HasPrefix(arg, short):
			values = append(values, strings.TrimPrefix(arg[len(short):], "="))
		}
	}
	return values
}

// readCodexConfig reads every place that can choose the provider. A project's config.toml cannot.
func readCodexConfig(s backend.Setup) codexConfig {
	e := codexEnv.environment(s)
	home := cmp.Or(e.get(codexEnv.configDir), filepath.Join(e.get("HOME"), ".codex"))
	home = fsutil.InDir(s.Root, home)
	command := s.Backend.Command

	var layers codexLayers
	layers.addFile("/etc/codex/config.toml")
	if !slices.Contains(command, "--ignore-user-config") {
		layers.addFile(filepath.Join(home, "config.toml"))
	}
	profile, _ := layers.merged["profile"].(string)
	for _, name := range codexFlag(command, "-p", "--profile") {
		profile = name
	}
	if profile != "" {
		tables, _ := layers.merged["profiles"].(map[string]any) // where older versions keep profiles
		table, _ := tables[profile].(map[string]any)
		layers.merged = layers.merged.merge(table)
		layers.addFile(filepath.Join(home, profile+".config.toml"))
	}
	for _, override := range codexFlag(command, "-c", "--config") {
		if key, value, _ := strings.Cut(override, "="); !layers.add(override) {
			layers.add(key + "=" + tomlString(value))
		}
	}
	layers.addFile("/etc/codex/managed_config.toml")

	c := layers.config()
	c.home = home
	c.Provider = cmp.Or(c.Provider, "openai")
	if slices.Contains(command, "--oss") {
		c.localModel = true
		c.Provider = "oss"
	}
	provider := c.Providers[c.Provider]
	extra := slices.Collect(maps.Values(provider.EnvHeaders))
	if c.usesBedrock() || provider.AWS != nil {
		extra = append(extra, "AWS_*")
	}
	if e.get("OPENAI_IDENTITY_TOKEN_SOURCE") != "" {
		extra = append(extra, "SPIFFE_ENDPOINT_SOCKET")
	}
	if c.usesKeyring() {
		extra = append(extra, "DBUS_SESSION_BUS_ADDRESS")
	}
	v := codexEnv
	v.key = cmp.Or(provider.EnvKey, v.key)
	c.env = v.environment(s, extra...)
	return c
}

func readCodexFile(path string) codexConfig {
	var layers codexLayers
	layers.addFile(path)
	return layers.config()
}

// codexProjectFiles returns the project settings in the directories, the last one's first.
func codexProjectFiles(req backend.Request, dirs []string) []codexConfig {
	if isReview(req) { // a reviewer loads nothing of the project
		return nil
	}
	var files []codexConfig
	for _, dir := range slices.Backward(dirs) {
		files = append(files, readCodexFile(filepath.Join(dir, ".codex", "config.toml")))
	}
	return files
}

// instructions returns the configured developer instructions, which a stage's would otherwise replace.
func (c codexConfig) instructions(req backend.Request) string {
	text := c.Instructions
	if c.trusts(req.Root) {
		for _, file := range codexProjectFiles(req, upToRepository(req.Dir)) {
			text = cmp.Or(file.Instructions, text)
		}
	}
	if text == "" {
		return ""
	}
	return text + "\n\n"
}

// notices say what the call was not given.
func (c codexConfig) notices(req backend.Request) []string {
	var notices []string
	const server = "CODEX_EXEC_SERVER_URL"
	if env(req.Environ).get(server) != "" && c.env.get(server) == "" {
		notices = append(notices, server+" is withheld, so Codex runs its commands on this machine; pass_env passes it")
	}
	if req.Access != backend.Write && codexNames(req, "network") {
		notices = append(notices, `Codex's read-only sandbox has no network, so the tool "network" needs writes`)
	}
	return notices
}

func (c codexConfig) usesOpenAI() bool  { return c.Provider == "openai" }
func (c codexConfig) usesBedrock() bool { return strings.HasPrefix(c.Provider, "amazon-bedrock") }
func (c codexConfig) usesKeyring() bool { return c.LoginStore == "keyring" || c.LoginStore == "auto" }

// credential counts a call as metered unless it is known not to be.
func (c codexConfig) credential(s backend.Setup) (name string, metered bool) {
	switch provider := c.Providers[c.Provider]; {
	case c.unparsable:
		return "", true
	case provider.EnvKey != "":
		return cmp.Or(s.Backend.KeyEnv, provider.EnvKey), true
	case !c.usesOpenAI() && !provider.UsesLogin:
		return "provider " + c.Provider + " in Codex's config.toml", true
	case c.env.get(codexEnv.key) != "": // it does not send OPENAI_API_KEY
		return codexEnv.keyName(s, codexEnv.key), true
	case c.env.get("CODEX_ACCESS_TOKEN") != "":
		return "CODEX_ACCESS_TOKEN", false
	case c.env.get("OPENAI_FEDERATION_RULE_ID") != "":
		return "OpenAI workload identity", true
	case c.LoginStore == "keyring": // an auth.json is then not in use
		return "", true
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
	return "", true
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
		if _, declared := c.Providers[c.Provider]; declared && !c.usesBedrock() {
			settings = append(settings, "model_providers={"+tomlString(c.Provider)+"={"+once+"}}")
		}
		return settings
	}
	credential, metered := c.credential(s)
	hasKey := metered && credential != "" && c.env.get("OPENAI_FEDERATION_RULE_ID") == ""
	chosenElsewhere := len(s.Backend.Command) > 1 || c.Profile != "" ||
		fsutil.TargetExists("/etc/codex") || fsutil.TargetExists(filepath.Join(c.home, "managed_config.toml"))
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
