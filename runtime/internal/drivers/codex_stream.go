package drivers

import (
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
}

var (
	codexRerouted = lazyRegexp(`^model rerouted: \S+ -> (\S+)`)
	codexStatus   = lazyRegexp(`(?:unexpected status|last status:) (\d{3})`)
	codexRefusal  = lazyRegexp(`codex_core::tools::router: error=(.*rejected.*)`)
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
		return s.item(e.Item)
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
	case "file_change":
		if len(item.Changes) > 0 {
			action = summarize("edit " + item.Changes[0].Path)
		}
	}
	if item.Status == "declined" || strings.Contains(item.Output, "Read-only file system") {
		s.denials = addDenial(s.denials, action)
	}
	return activity{working: true, action: action}
}

func (s *codexStream) reply(end programEnd) backend.Reply {
	reply := backend.Reply{Model: s.model, Denials: s.denials}
	for _, m := range codexRefusal().FindAllStringSubmatch(end.stderr, -1) { // a refused patch shows nowhere else
		reply.Denials = addDenial(reply.Denials, summarize(m[1]))
	}
	switch {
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
