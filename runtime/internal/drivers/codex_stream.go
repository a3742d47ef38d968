package drivers

import (
	"slices"
	"strconv"
	"strings"

	"dzplan/internal/vendors"
	"dzplan/runtime/backend"
)

// codexStream reads the output of codex exec --json.
type codexStream struct {
	text    string // the latest message
	model   string // named only when it is not the one asked for
	denials []string
	last    *codexEvent // turn.completed or turn.failed; other errors may be temporary

	commandWorked bool // so the sandbox can start
	toolFailed    bool
	serverFailed  bool // a required MCP server did not start
	notices       []string

	refusedOutputs []string // how the output of each refused command begins
}

type codexEvent struct {
	Type  string    `json:"type"`
	Item  codexItem `json:"item"`
	Error struct {
		Message string `json:"message"`
	} `json:"error"`
	Usage struct {
		Input  int64 `json:"input_tokens"`
		Output int64 `json:"output_tokens"`
	} `json:"usage"`
}

type codexItem struct {
	ID      string `json:"id"`
	Type    string `json:"type"`
	Status  string `json:"status"`
	Text    string `json:"text"`
	Message string `json:"message"`
	Command string `json:"command"`
	Output  string `json:"aggregated_output"`
	Tool    string `json:"tool"`
	Query   string `json:"query"`
	Changes []struct {
		Path string `json:"path"`
	} `json:"changes"`
	Error struct {
		Message string `json:"message"`
	} `json:"error"`
}

const codexServerFailure = "required MCP servers failed to initialize"

var (
	codexRerouted = lazyRegexp(`^model rerouted: \S+ -> (\S+)`)
	codexStatus   = lazyRegexp(`(?:unexpected status|last status:) (\d{3})`)
	codexRefusal  = lazyRegexp(`codex_core::tools::router: error=(.*rejected.*)`)

	// How common runtimes report a socket that the sandbox refused.
	codexSocketRefused = lazyRegexp(`(?is)\b(?:listen|bind|socket|connect)\w*\b.{0,300}operation not permitted`)
)

func (s *codexStream) event(line []byte) activity {
	var e codexEvent
	if s.last != nil || !decodeEvent(line, &e) {
		return activity{}
	}
	switch e.Type {
	case "turn.completed", "turn.failed":
		s.last = &e
		return activity{final: true}
	case "item.started", "item.updated", "item.completed":
		a := s.item(e.Item)
		switch {
		case e.Type == "item.completed":
			a.ended = []string{e.Item.ID}
		case e.Type == "item.started" && e.Item.Type != "todo_list": // which stays open for the whole turn
			a.started = []string{e.Item.ID}
		}
		return a
	}
	return activity{}
}

func (s *codexStream) item(item codexItem) activity {
	action := summarize(item.Tool + " " + item.Query)
	switch item.Type {
	case "error":
		if m := codexRerouted().FindStringSubmatch(item.Message); m != nil {
			s.model = m[1]
		}
		return activity{}
	case "agent_message":
		s.text = item.Text
		if !strings.HasPrefix(item.Text, "{") { // a typed reply is not for people
			action = summarize(item.Text)
		}
	case "command_execution":
		action = summarize(item.Command)
		s.commandWorked = s.commandWorked || item.Status == "completed"
	case "file_change":
		if len(item.Changes) > 0 {
			action = summarize("edit " + item.Changes[0].Path)
		}
	}
	s.toolFailed = s.toolFailed || item.Status == "failed"
	if s.refused(item) {
		s.denials = addDenial(s.denials, action)
		action = "denied: " + action
	}
	return activity{working: true, action: action}
}

// refused reports whether Codex or its sandbox refused a tool call, and notes the remedy.
func (s *codexStream) refused(item codexItem) bool {
	var notice string
	switch {
	case item.Status == "declined":
		return true
	case strings.Contains(item.Error.Message, "requires approval"):
		notice = "Codex refused a tool of an MCP server that the stage does not name; name the server in extra_tools"
	default:
		notice = codexSandboxNotice(item)
		if notice == "" {
			return false
		}
		s.refusedOutputs = append(s.refusedOutputs, strings.TrimSuffix(summarize(item.Output), "…"))
	}
	if !slices.Contains(s.notices, notice) {
		s.notices = append(s.notices, notice)
	}
	return true
}

func (s *codexStream) reply(end programEnd) backend.Reply {
	reply := backend.Reply{Model: s.model, Denials: s.denials, Notices: s.notices}
	for _, m := range codexRefusal().FindAllStringSubmatch(end.stderr, -1) { // a refused patch shows nowhere else
		reply.Denials = addDenial(reply.Denials, summarize(m[1]))
	}
	switch {
	case s.last == nil && strings.Contains(end.stderr, codexServerFailure):
		s.serverFailed = true
		_, cause, _ := strings.Cut(end.stderr, codexServerFailure)
		reply.Fault = faultf(backend.Rejected, "Codex's %s%s", codexServerFailure, summarize(cause))
	case s.last == nil && strings.Contains(end.stderr, "thread/resume"):
		reply.Fault = faultf(backend.SessionLost, "Codex cannot continue the conversation: %s", end.describe())
	case s.last == nil:
		reply.Fault = end.noResultFault()
	case s.last.Type == "turn.failed":
		message := s.last.Error.Message
		status := 0
		if m := codexStatus().FindStringSubmatch(message); m != nil {
			status, _ = strconv.Atoi(m[1])
		}
		reply.Fault = classify(status, message, end.now)
		if reply.Fault.Class == backend.Login {
			cli, _ := vendors.CLI("codex")
			reply.Fault.Detail += "; " + cli.Login
		}
	default:
		reply.Text = s.text
		reply.Usage = backend.Usage{Input: s.last.Usage.Input, Output: s.last.Usage.Output}
	}
	return reply
}
