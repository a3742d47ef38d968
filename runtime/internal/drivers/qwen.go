package drivers

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/google/uuid"

	"dzplan/runtime/backend"
)

// qwen drives Qwen Code.
type qwen struct{}

// qwenMaxPrompt is where the CLI cuts its input short.
const qwenMaxPrompt = 8 << 20

var (
	qwenEnv = vendorEnv{
		key:       "OPENAI_API_KEY",
		tokens:    "DASHSCOPE_API_KEY BAILIAN_CODING_PLAN_API_KEY ANTHROPIC_API_KEY GEMINI_API_KEY GOOGLE_API_KEY",
		configDir: "QWEN_HOME",
		settings: `OPENAI_BASE_URL OPENAI_MODEL ANTHROPIC_BASE_URL ANTHROPIC_MODEL GEMINI_MODEL GOOGLE_MODEL QWEN_MODEL
			QWEN_DEFAULT_AUTH_TYPE QWEN_SANDBOX* QWEN_CODE_SYSTEM_* QWEN_CODE_TRUSTED_FOLDERS_PATH
			QWEN_CODE_MAX_OUTPUT_TOKENS QWEN_USAGE_STATISTICS_ENABLED QWEN_TELEMETRY_*`,
	}
	qwenReference = lazyRegexp(`(?:"envKey"\s*:\s*"|\$\{?)(\w+)`)

	// The CLI's rule for one tool of a group may apply to all of it.
	qwenReadTools = []string{"read_file", "grep_search", "glob", "list_directory"}
	qwenEditTools = []string{"edit", "write_file", "notebook_edit"}

	// qwenOtherTools are offered to a writer, and to a stage that names them.
	qwenOtherTools = strings.Fields(`run_shell_command exec agent skill todo_write web_fetch web_search zoom_image lsp
		tool_search tool_call read_mcp_resource list_agents send_message task_stop`)

	// qwenUnusableTools need a person or a later turn, or act outside the workspace.
	qwenUnusableTools = strings.Fields(`ask_user_question cron_create cron_list cron_delete loop_wakeup monitor
		enter_plan_mode exit_plan_mode enter_worktree exit_worktree save_memory get_goal update_goal propose_goal
		record_artifact report_findings workflow`)
)

func (qwen) variables() vendorEnv { return qwenEnv }

func qwenHome(e env) string { return cmp.Or(e.get("QWEN_HOME"), filepath.Join(e.get("HOME"), ".qwen")) }

// environment also passes the variables that the user's own settings refer to.
func (qwen) environment(s backend.Setup) (e env, named []string) {
	named = matchesInFiles(qwenReference(), filepath.Join(qwenHome(qwenEnv.environment(s)), "settings.json"))
	return qwenEnv.environment(s, named...), named
}

var qwenStoredKey = lazyRegexp(`"?(apiKey|\w+_API_KEY)"?\s*[:=]`)

// Status counts every call as metered, since each provider has its own terms.
func (d qwen) Status(s backend.Setup) backend.Status {
	e, named := d.environment(s)
	credential := cmp.Or(keyCredential(s), e.first(append(strings.Fields(qwenEnv.key+" "+qwenEnv.tokens), named...)...))
	home := qwenHome(e)
	switch {
	case credential != "":
	case matchesInFiles(qwenStoredKey(), filepath.Join(home, "settings.json"), filepath.Join(home, ".env")) != nil:
		credential = "a key in Qwen Code's settings"
	case holdsEntries(filepath.Join(home, "oauth_creds.json")):
		credential = "Qwen Code's login"
	}
	return programStatus(s, e, credential, true)
}

// Check asks the CLI if no credential is in sight, since other files may hold one.
func (d qwen) Check(ctx context.Context, s backend.Setup, access backend.Access) *backend.Fault {
	e, _ := d.environment(s)
	argv, fault := prepareCommand(s, e)
	if fault != nil || d.Status(s).Credential != "" || loadsFromProject(s, access, ".qwen/settings.json", ".qwen/.env", ".env") {
		return fault
	}
	if _, lacksLogin := openEmptySession(ctx, append(argv, "--acp", "--chat-recording=false"), e); lacksLogin {
		return loginFault("qwen", "Qwen Code has no provider")
	}
	return nil
}

func (d qwen) Call(ctx context.Context, req backend.Request) backend.Reply {
	e, _ := d.environment(req.Setup)
	c, fault := newHeadlessCall(req, e)
	if fault != nil {
		return backend.Reply{Fault: fault}
	}
	defer c.close()
	c.skipsProjectFiles(".qwen/settings.json", ".qwen/.env")
	c.prompt = escapeMentions(c.prompt, append(c.readableDirs(), c.dir)...)
	if len(c.prompt) > qwenMaxPrompt {
		return backend.Reply{Fault: faultf(backend.Rejected, "Qwen Code takes a prompt of at most 8 MiB; attach the rest")}
	}
	if fault := checkSystemArgument("Qwen Code", c.system); fault != nil {
		return backend.Reply{Fault: fault}
	}
	before, fault := loadStoredSession(req)
	if fault != nil {
		return backend.Reply{Fault: fault}
	}
	settings, fault := qwenSettings(c)
	if fault != nil {
		return backend.Reply{Fault: fault}
	}

	id := cmp.Or(before.ID, uuid.NewString())
	dir := cmp.Or(resolveLinks(c.dir), c.dir)
	state := filepath.Join(c.temp, "state")
	project := notAlphanumeric().ReplaceAllString(dir, "-")
	record := filepath.Join(state, "projects", project, "chats", filepath.Base(id)+".jsonl")
	args, err := qwenArguments(c)
	if before.ID == "" {
		args = append(args, "--session-id="+id)
	} else if err == nil {
		args = append(args, "--resume="+id)
		err = writePrivate(record, withWorkingDir(before.messages, dir))
	}
	if err != nil {
		return failedReply(err)
	}
	c.argv = append(c.argv, args...)
	c.env = append(c.env, "QWEN_RUNTIME_DIR="+state, "QWEN_CODE_SYSTEM_SETTINGS_PATH="+settings,
		"QWEN_CODE_SUPPRESS_YOLO_WARNING=1", "QWEN_DISABLE_AUTO_TITLE=1")

	c.leftovers = Leftovers{Header: &storedSession{ID: id, Usage: before.Usage}, Messages: record}
	s := &qwenStream{headlessCall: c, before: before.Usage}
	reply := c.run(ctx, s.event, nil)
	total := before.Usage
	total.Input += c.result.Usage.Input
	total.Output += c.result.Usage.Output
	c.keepSession(storedSession{ID: id, Usage: total}, record, &reply)
	return reply
}

var notAlphanumeric = lazyRegexp(`[^a-zA-Z0-9]`)

// withWorkingDir moves a session to a directory, since the CLI resumes only those of its own.
func withWorkingDir(messages []byte, dir string) (moved []byte) {
	quoted, _ := json.Marshal(dir)
	for line := range bytes.Lines(messages) {
		var record map[string]json.RawMessage
		if json.Unmarshal(line, &record) == nil && record["cwd"] != nil {
			record["cwd"] = quoted
			line, _ = json.Marshal(record)
			line = append(line, '\n')
		}
		moved = append(moved, line...)
	}
	return moved
}

// qwenSettings writes the machine's system settings with dzplan's added, and returns the file.
func qwenSettings(c *headlessCall) (string, *backend.Fault) {
	systemDir := "/etc/qwen-code"
	if runtime.GOOS == "darwin" {
		systemDir = "/Library/Application Support/QwenCode"
	}
	source := cmp.Or(c.env.get("QWEN_CODE_SYSTEM_SETTINGS_PATH"), filepath.Join(systemDir, "settings.json"))
	if c.env.get("QWEN_CODE_SYSTEM_DEFAULTS_PATH") == "" { // it is looked for beside the settings
		c.env = append(c.env, "QWEN_CODE_SYSTEM_DEFAULTS_PATH="+filepath.Join(filepath.Dir(source), "system-defaults.json"))
	}
	data, _ := os.ReadFile(source) // most machines have none
	settings, fault := parseJSONObject(string(withoutBOM(data)), source)
	if fault != nil {
		return "", fault
	}
	// Each of these makes requests and writes files after the reply.
	for _, name := range []string{"enableManagedAutoMemory", "enableManagedAutoDream", "enableAutoSkill"} {
		settings.at("memory")[name] = false
	}
	settings.at("model", "generationConfig")["maxRetries"] = 0
	switch effort := c.req.Effort; effort {
	case "":
	case "none", "minimal":
		settings.at("model")["reasoningEffort"] = "low"
	default:
		settings.at("model")["reasoningEffort"] = effort
	}
	file, err := c.writeTemp("settings.json", settings.encode())
	if err != nil {
		return "", failedReply(err).Fault
	}
	return file, nil
}

func qwenArguments(c *headlessCall) ([]string, error) {
	req := c.req
	args := []string{"--output-format=stream-json", "--include-partial-messages", "--chat-recording"}
	if req.Model != "" {
		args = append(args, "--model="+req.Model)
	}
	if isReview(req) {
		args = append(args, "--safe-mode")
	}
	if c.system != "" {
		args = append(args, "--append-system-prompt="+c.system)
	}
	for _, dir := range c.readableDirs() {
		args = append(args, "--include-directories="+dir)
	}
	args = append(args, qwenToolArguments(req)...)

	servers := jsonObject{}
	var names []string
	for i, server := range req.MCP {
		command := c.servers.command(i)
		entry := jsonObject{"command": command[0], "args": command[1:]}
		if server.URL != "" {
			entry = jsonObject{"httpUrl": server.URL}
		}
		entry["trust"] = true
		servers[server.Name] = entry
		names = append(names, server.Name)
	}
	if !usesAllTools(req) {
		args = append(args, "--allowed-mcp-server-names="+cmp.Or(strings.Join(names, ","), "dzplan-none"))
	}
	if len(servers) == 0 {
		return args, nil
	}
	file, err := c.writeTemp("mcp.json", jsonObject{"mcpServers": servers}.encode())
	return append(args, "--mcp-config="+file), err
}

// qwenToolArguments excludes the tools that the stage lacks. The CLI's list of allowed tools
// only skips confirmation, and without yolo it refuses any other tool that needs one.
func qwenToolArguments(req backend.Request) []string {
	excluded := slices.Clone(qwenUnusableTools)
	if usesAllTools(req) {
		return []string{"--approval-mode=yolo", "--exclude-tools=" + strings.Join(excluded, ",")}
	}
	tools := chosenTools(req, qwenReadTools, qwenEditTools)
	tools = withWholeGroup(withWholeGroup(tools, qwenReadTools), qwenEditTools)
	isChosen := func(name string) bool { return slices.Contains(tools, name) }
	excluded = append(excluded, slices.DeleteFunc(slices.Concat(qwenReadTools, qwenEditTools, qwenOtherTools), isChosen)...)
	args := []string{"--approval-mode=default", "--exclude-tools=" + strings.Join(excluded, ",")}

	// To allow a reading tool would allow it outside the workspace too.
	allowed := slices.DeleteFunc(tools, func(name string) bool { return slices.Contains(qwenReadTools, name) })
	if len(allowed) > 0 {
		args = append(args, "--allowed-tools="+strings.Join(allowed, ","))
	}
	return args
}

type qwenEvent struct {
	Type, Subtype, Result string
	IsError               bool                            `json:"is_error"`
	Subagent              string                          `json:"parent_tool_use_id"`
	Servers               []struct{ Name, Status string } `json:"mcp_servers"`
	Error                 struct{ Message string }
	Event                 struct{ Type string }
	Message               struct {
		Model   string
		Content []struct {
			Type, ID, Name string
			Input, Content json.RawMessage
			Call           string `json:"tool_use_id"`
			Failed         bool   `json:"is_error"`
		}
		Usage qwenUsage
	}
	Usage qwenUsage
}

type qwenUsage struct {
	Input  int64 `json:"input_tokens"`
	Output int64 `json:"output_tokens"`
}

type qwenStream struct {
	*headlessCall
	before backend.Usage // of the session's earlier calls
}

var qwenDenial = lazyRegexp(`permission was declined|denied by permission|not found in registry`)

func (s *qwenStream) event(line []byte) {
	var e qwenEvent
	if !decodeEvent(line, &e) {
		return
	}
	switch e.Type {
	case "system":
		for _, server := range e.Servers {
			if server.Status != "connected" {
				s.serverFailed(server.Name)
			}
		}
	case "stream_event":
		if e.Event.Type == "content_block_delta" {
			s.working()
		}
	case "assistant", "user":
		s.message(e)
	case "result":
		s.end(e)
	}
}

var qwenNoLogin = lazyRegexp(`(?i)no auth type|missing api key`)

func (s *qwenStream) end(e qwenEvent) {
	s.answer.add(e.Result)

	// Only the result counts the requests that the CLI repeated.
	u := &s.result.Usage
	u.Input = max(u.Input, e.Usage.Input-s.before.Input)
	u.Output = max(u.Output, e.Usage.Output-s.before.Output)

	if e.IsError || strings.HasPrefix(e.Result, "[API Error: ") {
		s.fail(0, cmp.Or(e.Error.Message, e.Result, e.Subtype))
		if qwenNoLogin().MatchString(e.Error.Message) {
			s.result.Fault.Class = backend.Login
		}
	}
	s.finish()
}

func (s *qwenStream) message(e qwenEvent) {
	m := e.Message
	s.began = true
	s.addUsage(m.Usage.Input, m.Usage.Output, 0)
	if e.Subagent == "" {
		s.result.Model = cmp.Or(m.Model, s.result.Model)
	}
	for _, block := range m.Content {
		switch block.Type {
		case "tool_use":
			s.toolStarted(block.ID, block.Name, block.Input)
		case "tool_result":
			s.toolEnded(block.Call, block.Failed && qwenDenial().MatchString(textOf(block.Content)))
		}
	}
}
