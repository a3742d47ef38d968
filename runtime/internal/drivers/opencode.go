package drivers

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"dzplan/runtime/backend"
	"dzplan/runtime/internal/proc"
	"dzplan/runtime/internal/sandbox"
)

// opencode drives `opencode run`.
type opencode struct{}

var (
	opencodeEnv = vendorEnv{
		tokens:    providerKeys + " OPENCODE_AUTH_CONTENT",
		configDir: "XDG_DATA_HOME",
		settings: providerSettings + ` OPENCODE_CONFIG OPENCODE_CONFIG_DIR OPENCODE_CONFIG_CONTENT OPENCODE_DB
			OPENCODE_PERMISSION OPENCODE_DISABLE_* OPENCODE_ENABLE_* OPENCODE_MODELS_* OPENCODE_PURE npm_config_offline`,
	}
	opencodeReference = lazyRegexp(`\{env:(\w+)\}`)
)

func (opencode) variables() vendorEnv { return opencodeEnv }

// environment also passes the variables that the user's own configuration refers to.
func (opencode) environment(s backend.Setup, model string) env {
	e := opencodeEnv.environment(s)
	named := matchesInFiles(opencodeReference(), opencodeConfigFiles(e)...)
	return opencodeEnv.environment(s, append(named, cloudVariables(model, opencodeConfigFiles(e)...)...)...)
}

func opencodeConfigFiles(e env) []string {
	dir := filepath.Join(cmp.Or(e.get("XDG_CONFIG_HOME"), filepath.Join(e.get("HOME"), ".config")), "opencode")
	return []string{filepath.Join(dir, "opencode.json"), filepath.Join(dir, "opencode.jsonc"), e.get("OPENCODE_CONFIG")}
}

func opencodeDataDir(e env) string {
	return filepath.Join(cmp.Or(e.get("XDG_DATA_HOME"), filepath.Join(e.get("HOME"), ".local", "share")), "opencode")
}

var inlineAPIKey = lazyRegexp(`"(apiKey)"\s*:`)

// Status counts every call as metered, since each provider has its own terms.
func (d opencode) Status(s backend.Setup) backend.Status {
	e := d.environment(s, s.Backend.Model)
	credential := cmp.Or(keyCredential(s), e.first(strings.Fields(opencodeEnv.tokens)...))
	switch {
	case holdsEntries(filepath.Join(opencodeDataDir(e), "auth.json")):
		credential = "OpenCode's logins"
	case credential == "" && matchesInFiles(inlineAPIKey(), opencodeConfigFiles(e)...) != nil:
		credential = "a key in OpenCode's configuration"
	}
	return programStatus(s, e, credential, true)
}

// Check asks the CLI for its models, unless a credential for the route's provider is in sight.
// With no model it finds nothing, since OpenCode has some that need no login.
func (d opencode) Check(ctx context.Context, s backend.Setup, access backend.Access) *backend.Fault {
	e := d.environment(s, s.Backend.Model)
	argv, fault := prepareCommand(s, e)
	provider, _, named := strings.Cut(s.Backend.Model, "/")
	if fault != nil || !named {
		return fault
	}
	files := append(opencodeConfigFiles(e), filepath.Join(opencodeDataDir(e), "auth.json"))
	isSetUp := e.get(strings.ToUpper(provider)+"_API_KEY") != "" ||
		matchesInFiles(regexp.MustCompile(`"(`+regexp.QuoteMeta(provider)+`)"\s*:`), files...) != nil
	if isSetUp || loadsFromProject(s, access, "opencode.json", "opencode.jsonc", ".opencode", ".env") {
		return nil
	}
	empty, err := makeTempDir(e, "dzplan-check-")
	if err != nil {
		return nil
	}
	defer os.RemoveAll(empty)
	var models strings.Builder
	exit, err := proc.Run(ctx, proc.Cmd{Argv: append(argv, "models"), Dir: empty, Env: e, Stdout: &models})
	if err != nil || exit.Code != 0 || strings.Contains("\n"+models.String(), "\n"+provider+"/") {
		return nil
	}
	return loginFault("opencode", fmt.Sprintf("OpenCode has no login for the provider %q", provider))
}

func (d opencode) Call(ctx context.Context, req backend.Request) backend.Reply {
	c, fault := newHeadlessCall(req, d.environment(req.Setup, req.Model))
	if fault != nil {
		return backend.Reply{Fault: fault}
	}
	defer c.close()
	c.skipsProjectFiles("opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc")
	program := c.argv[:len(c.argv):len(c.argv)]

	// The name is random so that no project's configuration can add to the agent.
	s := &opencodeStream{headlessCall: c, agent: "dzplan-" + strings.ToLower(rand.Text())}
	config, fault := opencodeConfig(c, s.agent)
	if fault == nil {
		fault = c.servers.probe(ctx, req)
	}
	if fault != nil {
		return backend.Reply{Fault: fault}
	}
	c.env = append(c.env, "OPENCODE_CONFIG_CONTENT="+config)
	if isReview(req) {
		c.env = append(c.env, "OPENCODE_DISABLE_PROJECT_CONFIG=1")
	}
	// The user's database may hold logins, so it is used if there is one.
	databases, _ := filepath.Glob(filepath.Join(sandbox.HostPath(ctx, opencodeDataDir(c.env)), "opencode*.db"))
	usesDatabase := databases != nil || c.env.get("OPENCODE_DB") != ""
	if !usesDatabase {
		c.env = append(c.env, "OPENCODE_DB=:memory:")
	}
	c.argv = append(program, opencodeArguments(req, s.agent)...)

	reply := c.run(ctx, s.event, s.logLine)
	if usesDatabase && s.session != "" {
		deleteOpencodeSession(ctx, c, program, s.session)
	}
	return reply
}

func opencodeArguments(req backend.Request, agent string) []string {
	// With a title, it makes no request for one. Only its log names the model.
	args := []string{"run", "--format=json", "--agent=" + agent, "--title=dzplan", "--print-logs", "--log-level=INFO"}
	if req.Model != "" {
		args = append(args, "--model="+req.Model)
	}
	if req.Effort != "" {
		args = append(args, "--variant="+req.Effort)
	}
	if usesAllTools(req) {
		args = append(args, "--auto")
	}
	for _, image := range req.Images {
		args = append(args, "--file="+image.Path)
	}
	return args
}

// opencodeConfig returns the configuration that overrides the user's and the project's.
func opencodeConfig(c *headlessCall, agent string) (string, *backend.Fault) {
	config, fault := parseJSONObject(c.env.get("OPENCODE_CONFIG_CONTENT"), "OPENCODE_CONFIG_CONTENT")
	if fault != nil {
		return "", fault
	}
	config["share"] = "disabled"
	config["snapshot"] = false // the run takes its own
	config.at("agent", agent)["mode"] = "primary"
	config.at("experimental")["continue_loop_on_deny"] = true

	// The last rule that matches decides, and "*" is sorted first.
	permission := config.at("agent", agent, "permission")
	for _, dir := range c.readableDirs() {
		permission.at("external_directory")[filepath.Join(dir, "*")] = "allow"
		permission.at("external_directory")[filepath.Join(cmp.Or(resolveLinks(dir), dir), "*")] = "allow"
	}
	if !usesAllTools(c.req) {
		permission["*"] = "deny"
	}
	for _, tool := range chosenTools(c.req, []string{"read", "grep", "glob", "list"}, nil) {
		if tool == "write" || tool == "apply_patch" { // one permission covers them
			tool = "edit"
		}
		if tool != "external_directory" && (tool != "read" || !usesAllTools(c.req)) {
			permission[tool] = "allow"
		}
	}
	if c.req.Access != backend.Write {
		permission["edit"] = "deny"
	}
	for i, server := range c.req.MCP {
		entry := jsonObject{"type": "local", "command": c.servers.command(i)}
		if server.URL != "" {
			entry = jsonObject{"type": "remote", "url": server.URL}
		}
		entry["enabled"] = true
		entry["timeout"] = mcpStartTimeout.Milliseconds()
		config.at("mcp")[server.Name] = entry
		permission[server.Name+"_*"] = "allow"
	}
	if c.system != "" {
		file, err := c.writeTemp("system.md", []byte(c.system))
		if err != nil {
			return "", failedReply(err).Fault
		}
		instructions, _ := config["instructions"].([]any)
		config["instructions"] = append(instructions, file)
	}
	return string(config.encode()), nil
}

func deleteOpencodeSession(ctx context.Context, c *headlessCall, program []string, id string) {
	if ctx.Err() != nil { // the run is stopping, and must not wait
		return
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	dir := filepath.Join(c.temp, "delete")
	if os.Mkdir(dir, 0o700) == nil {
		// A session that stays does no harm to the run.
		_, _ = proc.Run(ctx, proc.Cmd{Argv: append(program, "session", "delete", id), Dir: dir, Env: c.env})
	}
}

type opencodeEvent struct {
	Type      string
	SessionID string
	Part      struct {
		Text, Tool, CallID, Reason string
		State                      struct {
			Input         json.RawMessage
			Output, Error string
		}
		Cost   float64
		Tokens struct {
			Input, Output, Reasoning int64
			Cache                    struct{ Read, Write int64 }
		}
	}
	Error struct {
		Name string
		Data struct {
			Message    string
			StatusCode int
		}
	}
}

func (e opencodeEvent) errorText() string { return cmp.Or(e.Error.Data.Message, e.Error.Name) }

// opencodeStream parses the events on stdout and the log on stderr.
type opencodeStream struct {
	*headlessCall
	agent   string
	session string
	errors  int // since the last reply
}

// opencodeTool stands for the tool that is running, since there is no event for its start.
const opencodeTool = "tool"

func (s *opencodeStream) event(line []byte) {
	var e opencodeEvent
	if !decodeEvent(line, &e) {
		return
	}
	s.session = cmp.Or(s.session, e.SessionID)
	switch part := e.Part; e.Type {
	case "step_start":
		s.answer = replyBuilder{}
		s.done = false
		s.working()
	case "text":
		s.answer.add(part.Text)
		s.working()
	case "tool_use":
		s.toolStarted(part.CallID, part.Tool, part.State.Input)
		s.toolEnded(part.CallID, part.Tool == "invalid" || opencodeDenial().MatchString(part.State.Error))
	case "step_finish":
		t := part.Tokens
		s.addUsage(t.Input+t.Cache.Read+t.Cache.Write, t.Output+t.Reasoning, part.Cost)
		s.watch.observe(activity{working: true, ended: []string{opencodeTool}})
		s.errors = 0
		s.endStep(part.Reason)
	case "error":
		s.fail(e.Error.Data.StatusCode, e.errorText())
		if e.Error.Name == "ProviderAuthError" {
			s.result.Fault.Class = backend.Login
		}
	}
}

var opencodeDenial = lazyRegexp(`^(The user (has specified a rule|rejected permission)|Model tried to call unavailable tool)`)

func (s *opencodeStream) endStep(reason string) {
	s.result.Fault = nil
	switch reason {
	case "stop":
		s.done = true
	case "length":
		s.result.Fault = truncatedFault()
	case "content-filter":
		s.result.Fault = refusalFault()
	case "tool-calls":
	default: // it would ask again without end, and the next reply would be only the rest
		s.stop(streamEndedFault())
	}
}

var logField = lazyRegexp(`([\w.]+)=("(?:[^"\\]|\\.)*"|\S*)`)

func (s *opencodeStream) logLine(line []byte) {
	fields := map[string]string{}
	for _, match := range logField().FindAllStringSubmatch(string(line), -1) {
		fields[match[1]] = match[2]
		if text, err := strconv.Unquote(match[2]); err == nil {
			fields[match[1]] = text
		}
	}
	switch message := fields["message"]; {
	case message == "evaluated" && fields["permission"] == "bash" && fields["action.action"] != "deny":
		s.watch.observe(activity{working: true, started: []string{opencodeTool}})
	case fields["agent"] != s.agent:
	case message == "stream":
		s.session = cmp.Or(s.session, fields["session.id"])
		s.result.Model = fields["providerID"] + "/" + fields["modelID"]
		s.watch.observe(activity{ended: []string{opencodeTool}})
	case message == "stream error":
		s.streamError(fields["error.error"])
	}
}

// streamError stops the CLI at a second error in a row, since it would retry even a usage limit without end.
func (s *opencodeStream) streamError(message string) {
	s.errors++
	fault := classify(0, message, s.now())
	if fault.Class == backend.Failed { // it retries only what may pass
		fault.Class = backend.Transient
	}
	if fault.Class == backend.UsageLimit || s.errors > 1 && fault.Class == backend.Transient {
		s.stop(fault)
	}
}

func transcribeOpencode(t *transcriptWriter, line []byte) bool {
	var e opencodeEvent
	if !decodeEvent(line, &e) || e.Type == "" {
		return strings.HasPrefix(string(line), "timestamp=") && strings.Contains(string(line), " level=INFO ")
	}
	switch part := e.Part; e.Type {
	case "text":
		t.message(part.Text)
	case "tool_use":
		t.call(part.CallID, part.Tool, headlessToolTarget(part.State.Input))
		t.result(part.CallID, cmp.Or(part.State.Error, part.State.Output), failedIf(part.State.Error != ""))
	case "error":
		t.problem(e.errorText())
	}
	return true
}
