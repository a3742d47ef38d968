package drivers

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"dzplan/runtime/backend"
	"dzplan/runtime/internal/proc"
)

// pi drives the pi coding agent.
type pi struct{}

//go:embed pi_guard.js
var piGuard []byte

var (
	piEnv = vendorEnv{
		tokens:    providerKeys,
		configDir: "PI_CODING_AGENT_DIR",
		settings:  providerSettings + " PI_OFFLINE PI_TELEMETRY PI_PACKAGE_DIR PI_CACHE_RETENTION",
	}
	piReference = lazyRegexp(`"apiKey"\s*:\s*"([A-Z][A-Z0-9_]*)"`)
)

func (pi) variables() vendorEnv { return piEnv }

func piHome(e env) string {
	return cmp.Or(e.get("PI_CODING_AGENT_DIR"), filepath.Join(e.get("HOME"), ".pi", "agent"))
}

// environment also passes the variables that the user's own providers refer to.
func (pi) environment(s backend.Setup, model string) env {
	home := piHome(piEnv.environment(s))
	named := matchesInFiles(piReference(), filepath.Join(home, "models.json"))
	return piEnv.environment(s, append(named, cloudVariables(model, filepath.Join(home, "settings.json"))...)...)
}

// Status counts every call as metered, since each provider has its own terms.
func (d pi) Status(s backend.Setup) backend.Status {
	e := d.environment(s, s.Backend.Model)
	credential := cmp.Or(keyCredential(s), e.first(strings.Fields(piEnv.tokens)...))
	switch {
	case holdsEntries(filepath.Join(piHome(e), "auth.json")):
		credential = "pi's logins"
	case credential == "" && matchesInFiles(inlineAPIKey(), filepath.Join(piHome(e), "models.json")) != nil:
		credential = "a key in pi's models.json"
	}
	return programStatus(s, e, credential, true)
}

// Check asks the CLI for its models if no credential is in sight, since an extension may bring one.
func (d pi) Check(ctx context.Context, s backend.Setup, _ backend.Access) *backend.Fault {
	e := d.environment(s, s.Backend.Model)
	// The model is not known yet, and a cloud's credentials may serve it.
	hasCloud := slices.ContainsFunc(s.Environ, func(entry string) bool {
		return proc.MatchesName(entry, []string{"AWS_*", "GOOGLE_APPLICATION_CREDENTIALS"})
	})
	argv, fault := prepareCommand(s, e)
	if fault != nil || d.Status(s).Credential != "" || hasCloud {
		return fault
	}
	var stderr proc.Tail
	_, err := proc.Run(ctx, proc.Cmd{Argv: append(argv, "--list-models"), Dir: s.Root, Env: e, Stderr: &stderr})
	if err != nil || !strings.Contains(stderr.String(), "No models available") {
		return nil
	}
	return loginFault("pi", "pi has no provider")
}

func (d pi) Call(ctx context.Context, req backend.Request) backend.Reply {
	c, fault := newHeadlessCall(req, d.environment(req.Setup, req.Model))
	if fault != nil {
		return backend.Reply{Fault: fault}
	}
	defer c.close()
	c.skipsProjectFiles(".pi/settings.json")
	before, fault := loadStoredSession(req)
	if fault != nil {
		return backend.Reply{Fault: fault}
	}
	sessions := filepath.Join(c.temp, "sessions")
	c.argv = append(append(c.argv, piArguments(req)...), "--session-dir", sessions)
	if err := addPiFiles(c, before); err != nil {
		return failedReply(err)
	}

	c.leftovers = Leftovers{Header: &storedSession{}, MessagesIn: sessions}
	reply := c.run(ctx, piStream{c}.event, nil)
	c.keepSession(storedSession{}, onlyRecordIn(sessions), &reply)
	return reply
}

func piArguments(req backend.Request) []string {
	args := []string{"--print", "--mode", "json", "--no-prompt-templates"}
	if req.Model != "" {
		args = append(args, "--model", req.Model)
	}
	if req.Effort != "" {
		renamed := map[string]string{"none": "off", "max": "xhigh"}
		args = append(args, "--thinking", cmp.Or(renamed[req.Effort], req.Effort))
	}
	if isReview(req) {
		args = append(args, "--no-context-files", "--no-extensions", "--no-skills")
	}
	defaults := []string{"read", "grep", "find", "ls"}
	if req.Access == backend.Write {
		defaults = []string{"read", "bash", "edit", "write"}
	}
	switch tools := chosenTools(req, defaults, []string{"edit", "write"}); {
	case len(tools) == 0:
		args = append(args, "--no-tools")
	case !usesAllTools(req) || len(req.ExtraTools) > 0:
		args = append(args, "--tools", strings.Join(tools, ","))
	}
	for _, image := range req.Images {
		args = append(args, "@"+image.Path)
	}
	return args
}

// addPiFiles writes the files that the call needs, and adds the flags that name them.
func addPiFiles(c *headlessCall, before storedSession) error {
	var guard []byte
	if c.req.Access != backend.Write {
		guard = piGuard
		readable, _ := json.Marshal(append(c.readableDirs(), c.dir))
		c.env = append(c.env, "DZPLAN_READABLE="+string(readable))
	}
	for _, file := range []struct {
		flag, name string
		data       []byte
	}{
		{"--extension", "guard.mjs", guard},
		{"--append-system-prompt", "system.md", []byte(c.system)},
		{"--fork", "before.jsonl", before.messages},
	} {
		if len(file.data) == 0 {
			continue
		}
		path, err := c.writeTemp(file.name, file.data)
		if err != nil {
			return err
		}
		c.argv = append(c.argv, file.flag, path)
	}
	return nil
}

type piEvent struct {
	Type, ToolCallID, ToolName string
	Args, Result               json.RawMessage
	IsError                    bool
	Message                    piMessage
}

type piMessage struct {
	Role, Provider, Model, ResponseModel string
	StopReason, ErrorMessage             string
	Content                              []struct{ Type, Text string }
	Usage                                struct {
		Input, Output, CacheRead, CacheWrite int64
		Cost                                 struct{ Total float64 }
	}
}

func (m piMessage) text() string {
	var text strings.Builder
	for _, block := range m.Content {
		text.WriteString(block.Text)
	}
	return text.String()
}

type piStream struct{ *headlessCall }

var piDenial = lazyRegexp(`^(Denied: |Tool \S+ not found$)`)

// event marks none as final, since the CLI may retry or compact after "agent_end".
func (s piStream) event(line []byte) {
	var e piEvent
	if !decodeEvent(line, &e) {
		return
	}
	switch e.Type {
	case "agent_start":
		s.began = true
	case "message_update":
		s.working()
	case "tool_execution_start":
		s.toolStarted(e.ToolCallID, e.ToolName, e.Args)
	case "tool_execution_end":
		s.toolEnded(e.ToolCallID, e.IsError && piDenial().MatchString(textOf(e.Result)))
	case "message_end":
		if e.Message.Role == "assistant" {
			s.message(e.Message)
		}
	}
}

func (s piStream) message(m piMessage) {
	u := m.Usage
	// The CLI takes a broken stream for a finished one. Such a reply lacks the tokens that earlier ones had.
	isCut := u.Input+u.Output == 0 && s.result.Usage.Input > 0
	s.addUsage(u.Input+u.CacheRead+u.CacheWrite, u.Output, u.Cost.Total)
	s.result.Model = cmp.Or(m.ResponseModel, m.Provider+"/"+m.Model)
	s.result.Fault = nil
	s.answer = replyBuilder{}
	s.answer.add(m.text())
	s.done = m.StopReason != "toolUse"
	switch {
	case slices.Contains([]string{"error", "aborted"}, m.StopReason):
		s.fail(0, cmp.Or(m.ErrorMessage, "the request was "+m.StopReason))
	case m.StopReason == "length":
		s.result.Fault = truncatedFault()
	case m.StopReason == "toolUse":
		s.needsAnotherTurn()
	case isCut:
		s.result.Fault = streamEndedFault()
	}
}

func transcribePi(t *transcriptWriter, line []byte) bool {
	var e piEvent
	if !decodeEvent(line, &e) || e.Type == "" {
		return false
	}
	switch {
	case e.Type == "message_end" && e.Message.Role == "assistant":
		t.message(e.Message.text())
		t.problem(e.Message.ErrorMessage)
	case e.Type == "tool_execution_start":
		t.call(e.ToolCallID, e.ToolName, toolTarget(e.Args))
	case e.Type == "tool_execution_end":
		t.result(e.ToolCallID, textOf(e.Result), failedIf(e.IsError))
	}
	return true
}
