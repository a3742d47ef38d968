package drivers

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"dzplan/runtime/backend"
	"dzplan/runtime/internal/drivers/schema"
)

// claude drives Claude Code.
type claude struct{}

func (claude) variables() vendorEnv { return claudeEnv }

var claudeEnv = vendorEnv{
	key:       "ANTHROPIC_API_KEY",
	tokens:    "ANTHROPIC_AUTH_TOKEN CLAUDE_CODE_OAUTH_TOKEN",
	configDir: "CLAUDE_CONFIG_DIR",
	settings: `ANTHROPIC_BASE_URL ANTHROPIC_CUSTOM_HEADERS ANTHROPIC_BETAS ANTHROPIC_MODEL ANTHROPIC_DEFAULT_*
		ANTHROPIC_SMALL_FAST_* ANTHROPIC_BEDROCK_* ANTHROPIC_VERTEX_* ANTHROPIC_FOUNDRY_*
		CLAUDE_CODE_USE_BEDROCK CLAUDE_CODE_USE_VERTEX CLAUDE_CODE_USE_FOUNDRY CLAUDE_CODE_SKIP_BEDROCK_AUTH
		CLAUDE_CODE_SKIP_VERTEX_AUTH CLAUDE_CODE_SKIP_FOUNDRY_AUTH CLAUDE_CODE_CLIENT_*
		CLAUDE_CODE_MAX_OUTPUT_TOKENS CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC
		CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS DISABLE_TELEMETRY DISABLE_ERROR_REPORTING DISABLE_AUTOUPDATER`,
}

// claudeClouds are the providers that Claude Code can use. A cloud's
// credentials grant far more than a model, so they are passed on only when it is in use.
var claudeClouds = []struct{ name, toggle, credentials string }{
	{"Amazon Bedrock", "CLAUDE_CODE_USE_BEDROCK", "AWS_*"},
	{"Google Vertex AI", "CLAUDE_CODE_USE_VERTEX", `CLOUD_ML_REGION VERTEX_REGION_* GOOGLE_APPLICATION_CREDENTIALS
		GOOGLE_CLOUD_PROJECT GCLOUD_PROJECT CLOUDSDK_CONFIG`},
	{"Microsoft Foundry", "CLAUDE_CODE_USE_FOUNDRY", "AZURE_*"},
}

// claudeAccount is how Claude Code will sign in.
type claudeAccount struct {
	env        env
	credential string
	metered    bool
}

func findClaudeAccount(s backend.Setup) claudeAccount {
	e := claudeEnv.environment(s)
	dir := cmp.Or(e.get(claudeEnv.configDir), filepath.Join(e.get("HOME"), ".claude"))
	var settings struct {
		APIKeyHelper string
		Env          map[string]string
	}
	readJSON(filepath.Join(dir, "settings.json"), &settings)
	seen := slices.Clone(e)
	for _, name := range slices.Sorted(maps.Keys(settings.Env)) {
		seen = append(seen, name+"="+settings.Env[name])
	}
	for _, cloud := range claudeClouds {
		if on := seen.get(cloud.toggle); on != "" && on != "0" && on != "false" {
			return claudeAccount{claudeEnv.environment(s, strings.Fields(cloud.credentials)...), cloud.name, true}
		}
	}
	switch key := seen.first("ANTHROPIC_AUTH_TOKEN", claudeEnv.key); {
	case settings.Env[key] != "":
		return claudeAccount{e, key + " in Claude Code's settings", true}
	case key != "":
		return claudeAccount{e, claudeEnv.keyName(s, key), true}
	case settings.APIKeyHelper != "":
		return claudeAccount{e, "apiKeyHelper in Claude Code's settings", true}
	case seen.get("CLAUDE_CODE_OAUTH_TOKEN") != "":
		return claudeAccount{e, "CLAUDE_CODE_OAUTH_TOKEN", false}
	}
	var state struct {
		PrimaryAPIKey string
		OAuthAccount  json.RawMessage
	}
	readJSON(filepath.Join(cmp.Or(e.get(claudeEnv.configDir), e.get("HOME")), ".claude.json"), &state)
	switch {
	case state.PrimaryAPIKey != "":
		return claudeAccount{e, "Claude Code's stored API key", true}
	case state.OAuthAccount != nil, exists(filepath.Join(dir, ".credentials.json")):
		return claudeAccount{e, "Claude Code's login", false}
	}
	return claudeAccount{env: e}
}

// readJSON fills in what it can. A CLI reports its own broken files.
func readJSON(path string, into any) {
	if data, err := os.ReadFile(path); err == nil {
		_ = json.Unmarshal(data, into)
	}
}

func (claude) Status(s backend.Setup) backend.Status {
	account := findClaudeAccount(s)
	st := programStatus(s, account.env, account.credential, account.metered)
	st.Priced = true
	return st
}

func (claude) Call(ctx context.Context, req backend.Request) backend.Reply {
	e := append(env{
		"CLAUDE_CODE_MAX_RETRIES=0",
		"CLAUDE_CODE_DISABLE_FILE_MENTIONS=1",
		"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS=1", // they would go on after the result
	}, findClaudeAccount(req.Setup).env...)
	argv, fault := prepareCommand(req.Setup, e)
	if fault != nil {
		return backend.Reply{Fault: fault}
	}
	input, inputFlags := claudeInput(req.Prompt)
	argv = slices.Concat(argv, claudeFlags(req), claudeAccess(req), inputFlags)
	reply := runCLI(ctx, req, argv, e, input, new(claudeStream))
	reply.Text = schema.Rooted.Read(reply.Text, req.Output)
	return reply
}

func claudeFlags(req backend.Request) []string {
	flags := []string{
		"-p", "--output-format", "stream-json", "--verbose", "--include-partial-messages", "--no-session-persistence",
	}
	if req.Model != "" {
		flags = append(flags, "--model", req.Model)
	}
	switch req.Effort {
	case "":
	case "none", "minimal":
		flags = append(flags, "--effort", "low")
	default:
		flags = append(flags, "--effort", req.Effort)
	}
	if req.MaxUSD > 0 {
		flags = append(flags, "--max-budget-usd", strconv.FormatFloat(req.MaxUSD, 'f', -1, 64))
	}
	if req.Output != nil {
		flags = append(flags, "--json-schema", string(schema.Rooted.Of(req.Output)))
	}
	if req.Files != "" {
		flags = append(flags, "--add-dir", req.Files)
	}
	return flags
}

var (
	claudeReadTools = []string{"Read", "Grep", "Glob"}
	claudeEditTools = []string{"Edit", "Write", "NotebookEdit"}
)

// claudeAccess withholds tools instead of relying on permission rules, which
// the user's or the repository's settings could widen.
func claudeAccess(req backend.Request) []string {
	flags := []string{"--permission-mode", "dontAsk", "--disallowedTools=" + strings.Join(claudeEditTools, ",")}
	named := req.Tools
	switch req.Access {
	case backend.Write:
		flags = []string{"--permission-mode", "acceptEdits"} // bypassPermissions is refused to root
		if named == nil {
			return append(flags, "--allowedTools", "Bash")
		}
	case backend.Review, backend.Isolated:
		flags = slices.Concat(flags, []string{"--safe-mode", "--setting-sources", "user"}, claudeIsolation(req))
	case backend.ReadOnly:
	}
	if named == nil && req.Access != backend.Isolated {
		named = claudeReadTools
	}
	if req.Files != "" {
		named = append(slices.Clone(named), "Read")
	}

	var offered, allowed []string
	mcp := false
	for _, rule := range named { // a tool's name, or a rule such as Bash(go test *)
		tool, _, _ := strings.Cut(rule, "(")
		if strings.HasPrefix(tool, "mcp__") {
			mcp = true
		} else if !slices.Contains(offered, tool) {
			offered = append(offered, tool)
		}
		// The mode lets these work in the workspace. Allowing them would open the whole disk.
		if !slices.Contains(claudeEditTools, tool) && !slices.Contains(claudeReadTools, tool) {
			allowed = append(allowed, rule)
		}
	}
	flags = append(flags, "--tools="+strings.Join(offered, ","))
	for _, rule := range allowed {
		flags = append(flags, "--allowedTools="+rule)
	}
	if !mcp || isReview(req) {
		flags = append(flags, "--strict-mcp-config")
	}
	return flags
}

// claudeIsolation keeps an isolated reviewer's Read to its attachments, whatever
// rules and directories the user's settings allow.
func claudeIsolation(req backend.Request) []string {
	// A second --settings would replace the user's, which may name the endpoint.
	isSettings := func(arg string) bool { return strings.HasPrefix(arg, "--settings") }
	if req.Access != backend.Isolated || slices.ContainsFunc(req.Backend.Command, isSettings) {
		return nil
	}
	permissions := map[string]any{"blockReadsOutsideWorkingDirectories": true}
	if relativePath(req.Root, req.Files) == "" { // TMPDIR may lie in the project
		permissions["deny"] = []string{"Read(/" + req.Root + "/**)"}
	}
	text, _ := json.Marshal(map[string]any{"permissions": permissions}) // plain data
	return []string{"--settings", string(text)}
}

var claudeInputSyntax = lazyRegexp(`^\s*/|(?:^|\s)@[^\s@]`)

// claudeInput returns stdin and the flags that describe it. As plain input, a
// leading slash is a command and @path a file to inline. A message marked as
// composed by a program reaches the model as it is.
func claudeInput(prompt string) (input string, flags []string) {
	if !claudeInputSyntax().MatchString(prompt) {
		return prompt, nil
	}
	text, _ := json.Marshal(prompt) // a string always encodes
	message := `{"type":"user","client_composed":true,"message":{"role":"user","content":` + string(text) + "}}\n"
	return message, []string{"--input-format", "stream-json"}
}
