package drivers

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"dzplan/internal/vendors"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/fsutil"
	"dzplan/runtime/internal/proc"
)

func (claude) variables() vendorEnv { return claudeEnv }

var claudeEnv = vendorEnv{
	key: "ANTHROPIC_API_KEY",
	tokens: `ANTHROPIC_AUTH_TOKEN CLAUDE_CODE_OAUTH_TOKEN ANTHROPIC_PROFILE ANTHROPIC_FEDERATION_RULE_ID
		ANTHROPIC_IDENTITY_TOKEN ANTHROPIC_IDENTITY_TOKEN_FILE`,
	configDir: "CLAUDE_CONFIG_DIR",
	settings: `ANTHROPIC_BASE_URL ANTHROPIC_UNIX_SOCKET ANTHROPIC_CUSTOM_* ANTHROPIC_BETAS ANTHROPIC_MODEL
		ANTHROPIC_DEFAULT_* ANTHROPIC_SMALL_FAST_* ANTHROPIC_BEDROCK_* ANTHROPIC_VERTEX_* ANTHROPIC_FOUNDRY_*
		ANTHROPIC_AWS_* ANTHROPIC_GOOGLE_CLOUD_* ANTHROPIC_CONFIG_DIR ANTHROPIC_ORGANIZATION_ID
		ANTHROPIC_WORKSPACE_ID ANTHROPIC_SERVICE_ACCOUNT_ID CLAUDE_CODE_USE_* CLAUDE_CODE_SKIP_BEDROCK_AUTH
		CLAUDE_CODE_SKIP_VERTEX_AUTH CLAUDE_CODE_SKIP_FOUNDRY_AUTH CLAUDE_CODE_SKIP_MANTLE_AUTH
		CLAUDE_CODE_SKIP_ANTHROPIC_* CLAUDE_CODE_CLIENT_* CLAUDE_CODE_CERT_STORE CLAUDE_CODE_SHELL
		CLAUDE_CODE_SHELL_PREFIX CLAUDE_CODE_SUBPROCESS_ENV_SCRUB BASH_DEFAULT_TIMEOUT_MS BASH_MAX_TIMEOUT_MS
		CLAUDE_CODE_MAX_OUTPUT_TOKENS CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC
		CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS DISABLE_TELEMETRY DISABLE_ERROR_REPORTING DISABLE_AUTOUPDATER`,
}

const googleCredentials = `CLOUD_ML_REGION VERTEX_REGION_* GOOGLE_APPLICATION_CREDENTIALS
	GOOGLE_CLOUD_PROJECT GCLOUD_PROJECT CLOUDSDK_CONFIG`

// claudeClouds are the providers that Claude Code can use. A cloud's
// credentials grant far more than a model, so they are passed on only when it is in use.
var claudeClouds = []struct{ name, toggle, credentials string }{
	{"Amazon Bedrock", "CLAUDE_CODE_USE_BEDROCK", "AWS_*"},
	{"Amazon Bedrock (Mantle)", "CLAUDE_CODE_USE_MANTLE", "AWS_*"},
	{"Claude Platform on AWS", "CLAUDE_CODE_USE_ANTHROPIC_AWS", "AWS_*"},
	{"Google Vertex AI", "CLAUDE_CODE_USE_VERTEX", googleCredentials},
	{"Claude Platform on Google Cloud", "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD", googleCredentials},
	{"Microsoft Foundry", "CLAUDE_CODE_USE_FOUNDRY", "AZURE_*"},
	{"a gateway", "CLAUDE_CODE_USE_GATEWAY", ""},
}

// A claudeLogin is how Claude Code will sign in. With no credential known it is metered.
type claudeLogin struct {
	credential string
	metered    bool
	pass       []string // the variables of the clouds in use
}

// A claudeAccount is a backend's login, and the environment that goes with it.
type claudeAccount struct {
	claudeLogin
	env env
}

// findClaudeAccount looks at both a review's settings and those of other stages, which
// include the project's. It is metered if either is.
func findClaudeAccount(s backend.Setup) claudeAccount {
	e := claudeEnv.environment(s)
	login := findClaudeLogin(s, e, loadClaudeSettings(s, e, s.Root, claudeProjectFiles(s.Root)))
	review := findClaudeLogin(s, e, loadClaudeSettings(s, e, s.Root, nil))
	pass := slices.Concat(login.pass, review.pass)
	if review.metered && !login.metered {
		login = review
	}
	return claudeAccount{login, claudeEnv.environment(s, pass...)}
}

func findClaudeLogin(s backend.Setup, e env, settings claudeSettings) claudeLogin {
	seen := settings.apply(e)
	login := claudeLogin{metered: true}
	for _, cloud := range claudeClouds {
		if !slices.Contains([]string{"", "0", "false", "no", "off"}, strings.ToLower(seen.get(cloud.toggle))) {
			login.credential = cmp.Or(login.credential, cloud.name)
			login.pass = append(login.pass, strings.Fields(cloud.credentials)...)
		}
	}
	var state struct {
		PrimaryAPIKey string
		OAuthAccount  *struct{ BillingType string }
	}
	readJSON(claudeStateFile(e), &state)
	key := seen.first("ANTHROPIC_AUTH_TOKEN", claudeEnv.key)
	profile := seen.first("ANTHROPIC_PROFILE", "ANTHROPIC_FEDERATION_RULE_ID")
	switch {
	case login.credential != "":
	case key != "" && settings.apply(nil).get(key) != "":
		login.credential = key + " in Claude Code's settings"
	case key != "":
		login.credential = claudeEnv.keyName(s, key)
	case slices.ContainsFunc(settings, func(source claudeSource) bool { return source.APIKeyHelper != "" }):
		login.credential = "apiKeyHelper in Claude Code's settings"
	case profile != "":
		login.credential = profile
	case seen.get("CLAUDE_CODE_OAUTH_TOKEN") != "":
		login.credential = "CLAUDE_CODE_OAUTH_TOKEN"
		login.metered = false
	case state.PrimaryAPIKey != "":
		login.credential = "Claude Code's stored API key"
	case state.OAuthAccount != nil:
		billing := state.OAuthAccount.BillingType // a Console account has a login too
		login.credential = "Claude Code's login"
		login.metered = billing != "" && !strings.Contains(billing, "subscription")
	case fsutil.TargetExists(filepath.Join(claudeConfigDir(e), ".credentials.json")):
		login.credential = "Claude Code's login"
		login.metered = false
	}
	// A file that dzplan cannot read might choose a provider.
	if slices.ContainsFunc(settings, func(source claudeSource) bool { return source.broken }) {
		login.metered = true
	}
	return login
}

func (claude) Status(s backend.Setup) backend.Status {
	account := findClaudeAccount(s)
	st := programStatus(s, account.env, account.credential, account.metered)
	st.Priced = true
	return st
}

// checkClaudeBilling refuses a call that would cost cash on a backend that the run
// takes for a subscription, since no dollar limit would count it.
func checkClaudeBilling(req backend.Request, account claudeAccount, settings claudeSettings) *backend.Fault {
	if account.metered || req.Backend.Billing != "" {
		return nil
	}
	settings = slices.DeleteFunc(slices.Clone(settings), func(source claudeSource) bool { return source.broken })
	login := findClaudeLogin(req.Setup, callEnv(req, account.env), settings)
	if !login.metered {
		return nil
	}
	return faultf(backend.Rejected,
		`backend %q counts as a subscription, but the stage's env or the settings in its workspace choose %s; `+
			`set billing = "metered" in the backend's block`,
		req.Backend.Name, cmp.Or(login.credential, "another account"))
}

// claudeRouting matches the variables that choose where a prompt goes or how commands are confined.
var claudeRouting = lazyRegexp(`^(?:ANTHROPIC|CLAUDE_CODE)_` +
	`(?:USE_|(?:\w+_)?(?:BASE_URL|OAUTH_URL|UNIX_SOCKET|GATEWAY|PROXY|SANDBOX|FILE_DESCRIPTOR|MANAGED_SETTINGS)(?:_|$))`)

// claudeWithheld returns a notice for each such variable that a call does not get.
func claudeWithheld(req backend.Request, e env) []string {
	var notices []string
	e = callEnv(req, e)
	for _, entry := range req.Environ {
		name, value, _ := strings.Cut(entry, "=")
		dropped := proc.MatchesName(entry, req.Backend.DropEnv)
		if value != "" && e.get(name) == "" && !dropped && claudeRouting().MatchString(name) {
			notices = append(notices, fmt.Sprintf(
				"%s is not passed to Claude Code; name it in the pass_env or drop_env of backend %q", name, req.Backend.Name))
		}
	}
	if !isReview(req) {
		return notices
	}
	loaded := claudeSettingsFor(req, e).apply(e)
	for _, source := range readClaudeSettings(claudeProjectFiles(req.Root)...) {
		var names []string
		if source.APIKeyHelper != "" {
			names = append(names, "apiKeyHelper")
		}
		for _, entry := range (claudeSettings{source}).apply(nil) {
			name, value, _ := strings.Cut(entry, "=")
			isCredential := proc.MatchesName(entry, strings.Fields(claudeEnv.key+" "+claudeEnv.tokens))
			if loaded.get(name) != value && (isCredential || claudeRouting().MatchString(name)) {
				names = append(names, name)
			}
		}
		if len(names) > 0 {
			notices = append(notices, fmt.Sprintf(
				"a reviewer does not load %s, which sets %s; set that in your own settings or in backend %q",
				source.name, strings.Join(names, ", "), req.Backend.Name))
		}
	}
	return notices
}

// Check asks the CLI whether it is logged in, if no file or variable shows a credential.
func (claude) Check(ctx context.Context, s backend.Setup, access backend.Access) *backend.Fault {
	e := findClaudeAccount(s).env
	argv, fault := prepareCommand(s, e)
	if fault != nil {
		return fault
	}
	settings := claudeSettingsFor(backend.Request{Setup: s, Dir: s.Root, Access: access}, e)
	if findClaudeLogin(s, e, settings).credential != "" || !isClaudeItself(argv) {
		return nil
	}
	empty, err := makeTempDir(s.Environ, "dzplan-claude-")
	if err != nil {
		return nil
	}
	defer os.RemoveAll(empty)
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	var stdout bytes.Buffer
	_, err = proc.Run(ctx, proc.Cmd{Argv: append(argv, "auth", "status"), Dir: empty, Env: e, Stdout: &stdout})
	var status struct{ LoggedIn *bool }
	if err != nil || json.Unmarshal(stdout.Bytes(), &status) != nil || status.LoggedIn == nil || *status.LoggedIn {
		return nil
	}
	return faultf(backend.Login, "Claude Code is not logged in; %s", claudeLoginAdvice())
}

// isClaudeItself reports whether a command is an installed Claude Code. A wrapper might
// bring its own credential, or take "auth status" for a prompt.
func isClaudeItself(argv []string) bool {
	path := filepath.ToSlash(resolveLinks(argv[0]))
	return len(argv) == 1 && (strings.Contains(path, "/claude-code") || strings.Contains(path, "/claude/versions/"))
}

func claudeLoginAdvice() string {
	cli, _ := vendors.CLI("claude")
	return cli.Login
}
