package drivers

// This file says what each backend needs in dzplan's sandbox. Addresses come only from
// the user's own settings and environment: an agent can edit those of the project.

import (
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"dzplan/internal/vendors"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/fsutil"
	"dzplan/runtime/internal/sandbox"
)

// A Confinable driver starts its programs through package proc, so a sandbox can hold them.
type Confinable interface {
	// SandboxNeeds starts no program. Model is "" for the backend's own choice.
	SandboxNeeds(s backend.Setup, model string) sandbox.Needs
}

// providerHosts has the API and the login service of each provider, by the names that CLIs give it.
var providerHosts = map[string]string{
	"anthropic":      "api.anthropic.com platform.claude.com console.anthropic.com",
	"openai":         "api.openai.com auth.openai.com chatgpt.com",
	"google":         "generativelanguage.googleapis.com cloudcode-pa.googleapis.com oauth2.googleapis.com",
	"github-copilot": "api.github.com *.githubcopilot.com",
	"alibaba":        "chat.qwen.ai portal.qwen.ai dashscope.aliyuncs.com dashscope-intl.aliyuncs.com *.dashscope.aliyuncs.com",
	"cerebras":       "api.cerebras.ai",
	"deepseek":       "api.deepseek.com",
	"fireworks":      "api.fireworks.ai",
	"groq":           "api.groq.com",
	"huggingface":    "router.huggingface.co",
	"kimi":           "api.kimi.com",
	"minimax":        "api.minimax.io api.minimaxi.com",
	"mistral":        "api.mistral.ai",
	"moonshotai":     "api.moonshot.ai api.moonshot.cn",
	"opencode":       "opencode.ai",
	"openrouter":     "openrouter.ai",
	"together":       "api.together.xyz",
	"vercel":         "ai-gateway.vercel.sh",
	"xai":            "api.x.ai",
	"zai":            "api.z.ai",
}

// hostsOf returns the hosts of the provider that a text starts with. For "" it returns every provider's.
func hostsOf(provider string) (hosts []string) {
	for _, name := range slices.Sorted(maps.Keys(providerHosts)) {
		if provider == "" || strings.HasPrefix(provider, name) {
			hosts = append(hosts, strings.Fields(providerHosts[name])...)
		}
	}
	return hosts
}

// hostsOfModel takes PROVIDER/MODEL. With a model alone, the CLI chooses the provider.
func hostsOfModel(model string) []string {
	provider, _, ok := strings.Cut(model, "/")
	if !ok {
		provider = ""
	}
	return hostsOf(provider)
}

// cloudHosts returns the model APIs of the clouds for which an environment has settings.
func cloudHosts(e env) (hosts []string) {
	if slices.ContainsFunc(e, func(entry string) bool { return strings.HasPrefix(entry, "AWS_") }) {
		region := cmp.Or(e.get("AWS_REGION"), e.get("AWS_DEFAULT_REGION"), "us-east-1")
		for _, service := range []string{"bedrock", "bedrock-runtime", "sts"} {
			hosts = append(hosts, service+"."+region+".amazonaws.com")
		}
	}
	if region := e.first("CLOUD_ML_REGION", "GOOGLE_CLOUD_LOCATION", "GOOGLE_GENAI_USE_VERTEXAI"); region != "" {
		hosts = append(hosts, "oauth2.googleapis.com", "aiplatform.googleapis.com", e.get(region)+"-aiplatform.googleapis.com")
	}
	if resource := e.first("AZURE_RESOURCE_NAME", "AZURE_OPENAI_RESOURCE_NAME"); resource != "" {
		hosts = append(hosts, e.get(resource)+".openai.azure.com")
	}
	if resource := e.get("ANTHROPIC_FOUNDRY_RESOURCE"); resource != "" {
		hosts = append(hosts, resource+".services.ai.azure.com")
	}
	return hosts
}

var (
	endpointVariable = lazyRegexp(`^\w+_(?:URL|ENDPOINT|API_BASE|HOST)=`)
	endpointSetting  = lazyRegexp(`(?im)^[^#\n]*?base_?url["']?\s*[:=]\s*["']?([^"'\s,]+)`)
	endpointInLine   = lazyRegexp(`(?i)"base_?url"\s*:\s*"([^"]+)`)
	addressInText    = lazyRegexp(`https?://[^"'\s,}]+`)
)

// programNeeds returns what any backend's program needs: itself, the files and addresses
// that its command and variables name, and the base URLs in its settings.
func programNeeds(s backend.Setup, e env, settings ...string) (n sandbox.Needs) {
	addresses := slices.Concat(matchesInFiles(endpointSetting(), settings...), matchesInFiles(endpointInLine(), settings...))
	words, _ := resolveCommand(s, e) // the call reports a missing program
	for _, word := range words {
		addresses = append(addresses, addressInText().FindAllString(word, -1)...)
	}
	for _, entry := range e {
		name, value, _ := strings.Cut(entry, "=")
		if value != e.get(name) {
			continue
		}
		if endpointVariable().MatchString(entry) {
			addresses = append(addresses, value)
		}
		words = append(words, value)
	}
	for _, word := range words {
		if info, err := os.Stat(word); err == nil && info.Mode().IsRegular() {
			n.Read = append(n.Read, word)
		}
	}
	n.Hosts = cloudHosts(e)
	for _, address := range addresses {
		if host := sandbox.HostOfURL(address); host != "" {
			n.Hosts = append(n.Hosts, host)
		}
	}
	return n
}

func xdgDir(e env, variable, inHome, name string) string {
	return filepath.Join(cmp.Or(e.get(variable), filepath.Join(e.get("HOME"), inHome)), name)
}

func sharedSkills(e env) string { return filepath.Join(e.get("HOME"), ".agents") }

func (claude) SandboxNeeds(s backend.Setup, _ string) sandbox.Needs {
	e := findClaudeAccount(s).env
	n := programNeeds(s, loadClaudeSettings(s, e, "/", nil).apply(e))
	n.Hosts = append(n.Hosts, hostsOf("anthropic")...)
	n.Quiet = strings.Fields("*.anthropic.com *.claude.ai *.datadoghq.com *.sentry.io")
	n.Read = append(n.Read, claudeStateFile(e))
	n.State = []sandbox.State{{
		Dir: fsutil.InDir(s.Root, claudeConfigDir(e)), Logins: []string{".credentials.json"},
		Omit: strings.Fields(`projects history.jsonl sessions session-env shell-snapshots file-history backups todos tasks
			plans debug statsig telemetry paste-cache cache ide rm-guard *.lock`),
	}}
	return n
}

func (codex) SandboxNeeds(s backend.Setup, _ string) sandbox.Needs {
	config := readCodexConfig(s)
	profiles, _ := filepath.Glob(filepath.Join(config.home, "*config.toml")) // a directory that looks like a pattern has none
	n := programNeeds(s, config.env, append(profiles, "/etc/codex/config.toml", "/etc/codex/managed_config.toml")...)
	n.Hosts = append(n.Hosts, hostsOf("openai")...)
	if config.localModel {
		n.Hosts = append(n.Hosts, "localhost:"+cmp.Or(config.env.get("CODEX_OSS_PORT"), "11434"), "localhost:1234")
	}
	n.Quiet = []string{"*.chatgpt.com"}
	n.Read = append(n.Read, sharedSkills(config.env))
	n.State = []sandbox.State{{Dir: config.home, Omit: codexState, Logins: codexLogins}}
	return n
}

func (gemini) SandboxNeeds(s backend.Setup, _ string) sandbox.Needs {
	user := readGeminiUser(s, "")
	n := programNeeds(s, user.env)
	n.Hosts = append(n.Hosts, hostsOf("google")...)
	n.Quiet = []string{"play.googleapis.com"}
	n.Read = slices.Concat(n.Read, user.policies(), []string{filepath.Join(user.home, ".agents")})
	n.State = []sandbox.State{{Dir: user.dir(), Omit: []string{"tmp", "history"}, Logins: geminiLogins}}
	return n
}

func (d opencode) SandboxNeeds(s backend.Setup, model string) sandbox.Needs {
	e := d.environment(s, model)
	n := programNeeds(s, e, opencodeConfigFiles(e)...)
	n.Hosts = slices.Concat(n.Hosts, hostsOfModel(model), []string{"models.dev"})
	n.Read = append(n.Read, sharedSkills(e), e.get("OPENCODE_CONFIG_DIR"))
	n.State = []sandbox.State{
		{
			Dir: opencodeDataDir(e), Omit: strings.Fields("*.db* storage log snapshot tool-output worktree repos"),
			Logins: []string{"auth.json"}, IsRefresh: onlyOAuthChanged,
		},
		{Dir: xdgDir(e, "XDG_CONFIG_HOME", ".config", "opencode")},
		{Dir: xdgDir(e, "XDG_CACHE_HOME", ".cache", "opencode")},
		{Dir: xdgDir(e, "XDG_STATE_HOME", ".local/state", "opencode"), Omit: []string{"locks", "*.jsonl"}},
	}
	return n
}

func (d copilot) SandboxNeeds(s backend.Setup, _ string) sandbox.Needs {
	e := d.environment(s)
	n := programNeeds(s, e)
	if !hasOwnProvider(e) {
		n.Hosts = append(n.Hosts, hostsOf("github-copilot")...)
		if enterprise := e.first("COPILOT_GH_HOST", "GH_HOST"); enterprise != "" {
			n.Hosts = append(n.Hosts, "api."+e.get(enterprise), "copilot-api."+e.get(enterprise))
		}
	}
	n.Read = append(n.Read, sharedSkills(e))
	n.State = []sandbox.State{ // its token is not refreshed
		{Dir: copilotHome(e), Omit: strings.Fields("session-* *history* logs ide")},
		{Dir: xdgDir(e, "XDG_CACHE_HOME", ".cache", "copilot")}, // where it unpacks itself
	}
	return n
}

func (d qwen) SandboxNeeds(s backend.Setup, _ string) sandbox.Needs {
	e, _ := d.environment(s)
	home := qwenHome(e)
	n := programNeeds(s, e, filepath.Join(home, "settings.json"), filepath.Join(home, ".env"))
	n.Hosts = append(n.Hosts, hostsOf("alibaba")...)
	for key, provider := range map[string]string{"OPENAI": "openai", "ANTHROPIC": "anthropic", "GEMINI": "google"} {
		if e.get(key+"_API_KEY") != "" && e.get(key+"_BASE_URL") == "" {
			n.Hosts = append(n.Hosts, hostsOf(provider)...)
		}
	}
	n.Quiet = []string{"*.rum.aliyuncs.com"}
	n.Read = append(n.Read, sharedSkills(e))
	n.State = []sandbox.State{{Dir: home, Omit: strings.Fields("tmp projects debug todos *.lock"), Logins: []string{"oauth_creds.json"}}}
	return n
}

func (d pi) SandboxNeeds(s backend.Setup, model string) sandbox.Needs {
	e := d.environment(s, model)
	n := programNeeds(s, e, filepath.Join(piHome(e), "models.json"))
	n.Hosts = append(n.Hosts, hostsOfModel(model)...)
	n.Quiet = []string{"pi.dev"}
	n.Read = append(n.Read, sharedSkills(e))
	n.State = []sandbox.State{{
		Dir: piHome(e), Omit: []string{"sessions", "*.lock"}, Logins: []string{"auth.json"}, IsRefresh: onlyOAuthChanged,
	}}
	return n
}

// onlyOAuthChanged compares two files of logins by provider. An entry of another type can name a command to run.
func onlyOAuthChanged(before, after []byte) bool {
	var old, refreshed map[string]jsonObject
	if json.Unmarshal(before, &old) != nil || json.Unmarshal(after, &refreshed) != nil {
		return false
	}
	return maps.EqualFunc(old, refreshed, func(a, b jsonObject) bool {
		return a["type"] == "oauth" && b["type"] == "oauth" || reflect.DeepEqual(a, b)
	})
}

func (command) SandboxNeeds(s backend.Setup, model string) sandbox.Needs {
	return withNeedsOfCLI(programNeeds(s, vendorEnv{}.environment(s)), s, model, "")
}

func (acpAgent) SandboxNeeds(s backend.Setup, model string) sandbox.Needs {
	return withNeedsOfCLI(programNeeds(s, acpEnv(s).environment(s)), s, model, s.Backend.Family)
}

// withNeedsOfCLI adds the needs of the built-in CLI that a backend's command names or, failing that, of a family's.
func withNeedsOfCLI(n sandbox.Needs, s backend.Setup, model, family string) sandbox.Needs {
	all := vendors.AllBackends()
	i := slices.IndexFunc(all, func(b vendors.Backend) bool {
		return len(s.Backend.Command) > 0 && filepath.Base(s.Backend.Command[0]) == b.Command[0]
	})
	if i < 0 {
		i = slices.IndexFunc(all, func(b vendors.Backend) bool { return b.Family == family && family != vendors.ByModel })
	}
	if i < 0 {
		return n
	}
	cli := Builtin()[all[i].Protocol].(Confinable).SandboxNeeds(s, model)
	cli.Hosts = append(cli.Hosts, n.Hosts...)
	cli.Read = append(cli.Read, n.Read...)
	return cli
}

// SandboxNeeds is empty, since dzplan makes the request itself and the model has no tools.
func (chat) SandboxNeeds(backend.Setup, string) sandbox.Needs { return sandbox.Needs{} }

// makeTempDir makes a private directory in the TMPDIR that the backend's program gets.
func makeTempDir(e env, prefix string) (string, error) {
	parent, err := filepath.Abs(cmp.Or(e.get("TMPDIR"), os.TempDir()))
	if err != nil {
		return "", err
	}
	return os.MkdirTemp(parent, prefix)
}
