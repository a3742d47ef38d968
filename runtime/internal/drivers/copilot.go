package drivers

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/uuid"

	"dzplan/runtime/backend"
	"dzplan/runtime/internal/sandbox"
)

// copilot drives GitHub Copilot CLI.
type copilot struct{}

const (
	copilotLogins       = "COPILOT_GITHUB_TOKEN GH_TOKEN GITHUB_TOKEN"
	copilotProviderKeys = "COPILOT_PROVIDER_API_KEY_COMMAND COPILOT_PROVIDER_BEARER_TOKEN COPILOT_PROVIDER_API_KEY"
)

// The CLI would also log in with GH_TOKEN or GITHUB_TOKEN. Those can often push, so it gets them only by key_env or pass_env.
var copilotEnv = vendorEnv{
	key:       "COPILOT_GITHUB_TOKEN",
	tokens:    copilotProviderKeys,
	configDir: "COPILOT_HOME",
	settings: `COPILOT_MODEL COPILOT_OFFLINE COPILOT_AUTO_UPDATE COPILOT_AUTO_TIER COPILOT_GH_HOST GH_HOST GH_CONFIG_DIR
		COPILOT_PROVIDER_BASE_URL COPILOT_PROVIDER_TYPE COPILOT_PROVIDER_WIRE_* COPILOT_PROVIDER_TRANSPORT
		COPILOT_PROVIDER_AZURE_* COPILOT_PROVIDER_MODEL_ID COPILOT_PROVIDER_MAX_* COPILOT_PROVIDER_HEADERS
		DBUS_SESSION_BUS_ADDRESS`, // the last leads to the keyring that holds its login
}

func (copilot) variables() vendorEnv { return copilotEnv }

func hasOwnProvider(e env) bool { return e.get("COPILOT_PROVIDER_BASE_URL") != "" }

// environment gives key_env to the user's own provider if there is one, and else to GitHub.
func (copilot) environment(s backend.Setup) env {
	v := copilotEnv
	if hasOwnProvider(v.environment(s)) {
		v.key = "COPILOT_PROVIDER_API_KEY"
	}
	return v.environment(s)
}

func copilotHome(e env) string {
	return cmp.Or(e.get("COPILOT_HOME"), filepath.Join(e.get("HOME"), ".copilot"))
}

var copilotLogin = lazyRegexp(`"(login)"\s*:`)

func (d copilot) Status(s backend.Setup) backend.Status {
	e := d.environment(s)
	if hasOwnProvider(e) {
		credential := cmp.Or(keyCredential(s), e.first(strings.Fields(copilotProviderKeys)...), "COPILOT_PROVIDER_BASE_URL")
		return programStatus(s, e, credential, true)
	}
	credential := cmp.Or(keyCredential(s), e.first(strings.Fields(copilotLogins)...))
	if credential == "" && matchesInFiles(copilotLogin(), filepath.Join(copilotHome(e), "config.json")) != nil {
		credential = "Copilot CLI's login"
	}
	return programStatus(s, e, credential, credential == "")
}

// Check asks the CLI if no credential is in sight, since it can also use that of the GitHub CLI.
func (d copilot) Check(ctx context.Context, s backend.Setup, _ backend.Access) *backend.Fault {
	e := d.environment(s)
	argv, fault := prepareCommand(s, e)
	if fault != nil || d.Status(s).Credential != "" {
		return fault
	}
	id, lacksLogin := openEmptySession(ctx, append(argv, "--acp", "--disable-builtin-mcps"), e)
	if uuid.Validate(string(id)) == nil {
		_ = os.RemoveAll(filepath.Join(copilotHome(e), "session-state", string(id)))
	}
	if lacksLogin {
		return loginFault("copilot", "Copilot CLI is not logged in")
	}
	return nil
}

func (d copilot) Call(ctx context.Context, req backend.Request) backend.Reply {
	c, fault := newHeadlessCall(req, d.environment(req.Setup))
	if fault != nil {
		return backend.Reply{Fault: fault}
	}
	defer c.close()
	before, fault := loadStoredSession(req)
	if fault != nil {
		return backend.Reply{Fault: fault}
	}

	// The CLI keeps sessions beside its login, so the call's own is put there and removed afterwards.
	id := uuid.NewString()
	sessionDir := sandbox.HostPath(ctx, filepath.Join(copilotHome(c.env), "session-state", id))
	defer os.RemoveAll(sessionDir)
	record := filepath.Join(sessionDir, "events.jsonl")
	usageFile := filepath.Join(c.temp, "usage.json")
	args, err := copilotArguments(c)
	if before.ID == "" {
		args = append(args, "--session-id="+id)
	} else if err == nil {
		args = append(args, "--resume="+id)
		err = writePrivate(record, bytes.ReplaceAll(before.messages, []byte(before.ID), []byte(id)))
	}
	if err != nil {
		return failedReply(err)
	}
	c.argv = append(append(c.argv, args...), "--usage-output-file="+usageFile)

	c.leftovers = Leftovers{Dirs: []string{sessionDir}, Header: &storedSession{ID: id, Usage: before.Usage}, Messages: record}
	s := &copilotStream{headlessCall: c}
	reply := c.run(ctx, s.event, nil)
	total := before.Usage
	if sum := readCopilotUsage(usageFile); sum.Input > total.Input {
		reply.Usage = backend.Usage{Input: sum.Input - total.Input, Output: max(0, sum.Output-total.Output)}
		total = sum
	}
	if wire := c.env.get("COPILOT_PROVIDER_WIRE_MODEL"); wire != "" && hasOwnProvider(c.env) {
		reply.Model = wire // it is asked for in place of the one that the events name
	}
	c.keepSession(storedSession{ID: id, Usage: total}, record, &reply)
	return reply
}

func copilotArguments(c *headlessCall) ([]string, error) {
	req := c.req
	args := []string{
		"--output-format=json", "--stream=on", "--no-ask-user", "-C", c.dir,
		"--secret-env-vars=" + strings.Join(strings.Fields(copilotLogins+" "+copilotProviderKeys), ","),
	}
	if req.Model != "" {
		args = append(args, "--model="+req.Model)
	}
	if req.Effort != "" {
		args = append(args, "--reasoning-effort="+req.Effort)
	}
	if isReview(req) {
		args = append(args, "--no-custom-instructions")
	}
	if req.Access != backend.Write {
		args = append(args, "--deny-tool=write", "--disallow-temp-dir")
	}
	for _, dir := range c.readableDirs() {
		args = append(args, "--add-dir="+dir)
	}
	for _, image := range req.Images {
		args = append(args, "--attachment="+image.Path)
	}

	editTools := []string{"create", "edit", "apply_patch"} // the model decides which of them exist
	tools := withWholeGroup(chosenTools(req, []string{"view", "grep", "glob", "rg"}, editTools), editTools)
	args = append(args, "--allow-all-tools") // of those that are available; paths and URLs have their own rules
	if slices.Contains(tools, "web_fetch") {
		args = append(args, "--allow-all-urls")
	}
	servers := jsonObject{}
	for i, server := range req.MCP {
		command := c.servers.command(i)
		entry := jsonObject{"command": command[0], "args": command[1:]}
		if server.URL != "" {
			entry = jsonObject{"type": "http", "url": server.URL}
		}
		entry["tools"] = []string{"*"}
		servers[server.Name] = entry
		tools = append(tools, server.Name)
	}
	if !usesAllTools(req) {
		args = append(args, "--disable-builtin-mcps", "--available-tools="+cmp.Or(strings.Join(tools, ","), "none"))
	}
	if len(servers) > 0 {
		file, err := c.writeTemp("mcp.json", jsonObject{"mcpServers": servers}.encode())
		if err != nil {
			return nil, err
		}
		args = append(args, "--additional-mcp-config=@"+file)
	}
	if c.system == "" {
		return args, nil
	}
	// Only a custom agent adds to the system prompt. Its name is random so that no project has one like it.
	agent := "dzplan-" + strings.ToLower(rand.Text())
	definition := "---\nname: " + agent + "\ndescription: The role of this stage.\n---\n" + c.system + "\n"
	_, err := c.writeTemp("role/.github/agents/"+agent+".agent.md", []byte(definition))
	return append(args, "--add-dir="+filepath.Join(c.temp, "role"), "--agent="+agent), err
}

// readCopilotUsage returns the tokens of the whole session, or zero if the CLI did not write them.
func readCopilotUsage(file string) (sum backend.Usage) {
	var usage struct {
		ModelMetrics map[string]struct {
			Usage struct{ InputTokens, OutputTokens int64 }
		}
	}
	data, _ := os.ReadFile(file)
	decodeEvent(data, &usage)
	for _, model := range usage.ModelMetrics {
		sum.Input += model.Usage.InputTokens
		sum.Output += model.Usage.OutputTokens
	}
	return sum
}

type copilotEvent struct {
	Type     string
	AgentID  string
	ExitCode int
	Data     struct {
		Content, DeltaContent, Model string
		ParentToolCallID             string
		ToolRequests                 []json.RawMessage

		ToolCallID, ToolName string
		Arguments            json.RawMessage
		Result               struct{ Content string }
		Error                struct{ Message, Code string }

		ServerName, Status string

		ErrorType, Message string
		StatusCode         int
	}
}

func (e copilotEvent) isSubagents() bool { return e.AgentID != "" || e.Data.ParentToolCallID != "" }

type copilotStream struct {
	*headlessCall

	// A message that was cut at the output limit has deltas and no closing event.
	// The CLI then asks for the rest.
	partial replyBuilder
	cut     bool
}

func (s *copilotStream) event(line []byte) {
	var e copilotEvent
	if !decodeEvent(line, &e) {
		return
	}
	d := e.Data
	switch e.Type {
	case "session.mcp_server_status_changed":
		if d.Status == "failed" || d.Status == "needs-auth" {
			s.serverFailed(d.ServerName)
		}
	case "user.message":
		s.began = true
	case "tool.execution_start":
		s.toolStarted(d.ToolCallID, d.ToolName, d.Arguments)
	case "tool.execution_complete":
		isAbsent := strings.HasPrefix(d.Error.Message, "Tool '") && strings.HasSuffix(d.Error.Message, "does not exist.")
		s.toolEnded(d.ToolCallID, isAbsent || d.Error.Code == "denied" || d.Error.Code == "rejected")
	case "assistant.message_delta", "assistant.reasoning_delta", "assistant.tool_call_delta":
		s.working()
	case "result":
		if s.result.Fault == nil && e.ExitCode != 0 {
			s.result.Fault = faultf(backend.Failed, "Copilot CLI ended with exit code %d", e.ExitCode)
		} else if s.result.Fault == nil && s.partial.text.Len() > 0 {
			s.result.Fault = truncatedFault()
		}
		s.finish()
	}
	if !e.isSubagents() {
		s.mainEvent(e)
	}
}

func (s *copilotStream) mainEvent(e copilotEvent) {
	switch d := e.Data; e.Type {
	case "assistant.message_start":
		s.keepCutMessage()
	case "assistant.message_delta":
		s.partial.add(d.DeltaContent)
	case "model.call_failure":
		s.partial = replyBuilder{}
	case "assistant.message":
		if !s.cut {
			s.answer = replyBuilder{}
		}
		s.answer.add(d.Content)
		s.partial = replyBuilder{}
		s.cut = false
		s.result.Model = cmp.Or(d.Model, s.result.Model)
		s.result.Fault = nil
		s.working()
		if len(d.ToolRequests) > 0 {
			s.needsAnotherTurn()
		}
	case "session.error":
		s.fail(d.StatusCode, d.Message)
		switch {
		case d.ErrorType == "authentication":
			s.result.Fault.Class = backend.Login
		case d.ErrorType == "quota":
			s.result.Fault.Class = backend.UsageLimit
		case s.result.Fault.Class == backend.Failed && strings.Contains(d.Message, "; retried "):
			s.result.Fault.Class = backend.Transient
		}
	}
}

func (s *copilotStream) keepCutMessage() {
	if s.partial.text.Len() == 0 {
		return
	}
	if !s.cut {
		s.answer = replyBuilder{}
	}
	s.answer.add(s.partial.text.String())
	s.partial = replyBuilder{}
	s.cut = true
}

func transcribeCopilot(t *transcriptWriter, line []byte) bool {
	var e copilotEvent
	if !decodeEvent(line, &e) || e.Type == "" {
		return false
	}
	switch d := e.Data; e.Type {
	case "assistant.message":
		t.message(d.Content)
	case "tool.execution_start":
		t.call(d.ToolCallID, d.ToolName, toolTarget(d.Arguments))
	case "tool.execution_complete":
		t.result(d.ToolCallID, cmp.Or(d.Error.Message, d.Result.Content), failedIf(d.Error.Message != ""))
	case "session.error":
		t.problem(d.Message)
	}
	return true
}
