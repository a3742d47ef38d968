package drivers

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	"dzplan/runtime/backend"
)

// geminiStream reads Gemini CLI's stream-json.
type geminiStream struct {
	recording string // the file in which the CLI records the model's responses, if any

	answer  replyBuilder
	worked  atomic.Bool       // also read by the goroutine that copies stderr
	hooked  bool              // a hook made the model go on after its answer
	calls   map[string]string // what each unanswered tool call is about, by its id
	denials []string
	problem string // the latest error event
	looped  bool
	result  *geminiEvent
}

type geminiEvent struct {
	Type       string    `json:"type"`
	Role       string    `json:"role"`
	Content    string    `json:"content"`
	Message    string    `json:"message"`
	Tool       string    `json:"tool_name"`
	ToolID     string    `json:"tool_id"`
	Parameters toolInput `json:"parameters"`
	Status     string    `json:"status"`
	Error      struct {
		Type    string `json:"type"`
		Message string `json:"message"`
	} `json:"error"`
	Stats struct {
		geminiTokens
		Models map[string]geminiTokens `json:"models"`
	} `json:"stats"`
}

type geminiTokens struct {
	Input  int64 `json:"input_tokens"`
	Output int64 `json:"output_tokens"`
	Total  int64 `json:"total_tokens"`
}

// The CLI's own exit codes.
const (
	geminiExitAuth    = 41
	geminiExitInput   = 42
	geminiExitSandbox = 44
	geminiExitSetup   = 52
	geminiExitTurns   = 53
)

func (s *geminiStream) event(line []byte) activity {
	var e geminiEvent
	if s.result != nil || !decodeEvent(line, &e) {
		return activity{}
	}
	switch e.Type {
	case "message":
		if e.Role == "assistant" {
			s.worked.Store(true)
			if !s.hooked {
				s.answer.add(e.Content)
			}
			return activity{working: true}
		}
	case "tool_use":
		s.worked.Store(true)
		s.answer.noteToolCall()
		action := e.Parameters.describe(e.Tool)
		if s.calls == nil {
			s.calls = map[string]string{}
		}
		s.calls[e.ToolID] = action
		return activity{working: true, action: action, started: []string{e.ToolID}}
	case "tool_result":
		a := activity{working: true, ended: []string{e.ToolID}}
		// A tool that the policy denies outright is not even registered.
		if slices.Contains([]string{"tool_not_registered", "policy_violation", "path_not_in_workspace"}, e.Error.Type) {
			denial := cmp.Or(s.calls[e.ToolID], summarize(e.Error.Message))
			s.denials = addDenial(s.denials, denial)
			a.action = "denied: " + denial
		}
		delete(s.calls, e.ToolID)
		return a
	case "error":
		s.problem = e.Message
		answered := s.answer.text.Len() > 0 && !s.answer.stale
		s.hooked = s.hooked || answered && strings.HasPrefix(e.Message, "Agent execution blocked")
		s.looped = s.looped || strings.HasPrefix(e.Message, "Loop detected")
	case "result":
		s.result = &e
		return activity{final: true}
	}
	return activity{}
}

func (s *geminiStream) reply(end programEnd) backend.Reply {
	reply := s.answer.reply()
	reply.Denials = s.denials
	if s.hooked {
		reply.Notices = []string{"an AfterAgent hook made Gemini CLI go on after its answer; the reply is that answer"}
	}
	if r := s.result; r != nil {
		// Thinking is billed as output, but counted only in the total.
		reply.Usage = backend.Usage{Input: r.Stats.Input, Output: max(r.Stats.Output, r.Stats.Total-r.Stats.Input)}
		reply.Model = mainModel(r.Stats.Models)
	}
	reply.Fault = cmp.Or(s.fault(end), reply.Fault)
	return reply
}

// mainModel returns the model that used the most tokens: the one that did the
// work, and not the router that chose it.
func mainModel(models map[string]geminiTokens) string {
	var main string
	var most int64
	for name, tokens := range models {
		if tokens.Total > most || tokens.Total == most && name < main {
			main = name
			most = tokens.Total
		}
	}
	return main
}

func (s *geminiStream) fault(end programEnd) *backend.Fault {
	r := s.result
	if r != nil && r.Status == "success" {
		switch {
		case s.looped:
			return faultf(backend.Failed, "Gemini CLI stopped the model, which was going round in a loop")
		case s.worked.Load() || r.Stats.Total > 0:
			return recordedFault(s.recording)
		case s.problem != "": // as when a hook blocks the prompt
			return faultf(backend.Rejected, "Gemini CLI did not send the prompt to the model: %s", s.problem)
		}
		// It reports success for a prompt too long to send.
		return faultf(backend.ContextFull,
			"Gemini CLI sent nothing to the model; the prompt may not fit its context window")
	}
	message := "ended without a result, " + end.describe()
	if r != nil {
		message = cmp.Or(r.Error.Message, s.problem, end.describe())
	}
	switch {
	case strings.HasPrefix(message, "The model returned an empty"):
		return nil
	case end.exit.Code == geminiExitAuth:
		return faultf(backend.Login, "%s", message)
	case end.exit.Code == geminiExitTurns, r != nil && r.Error.Type == "FatalTurnLimitedError":
		return faultf(backend.TurnLimit, "Gemini CLI reached its limit of turns (max_turns, or its own model.maxSessionTurns)")
	case r == nil && strings.Contains(end.stderr, "Error importing session"):
		return faultf(backend.SessionLost, "%s", message)
	case end.exit.Code == geminiExitInput, end.exit.Code == geminiExitSandbox, end.exit.Code == geminiExitSetup:
		return faultf(backend.Rejected, "%s", message)
	}
	status := 0
	if r != nil && r.Error.Type != "FatalCancellationError" && end.exit.Code+256 >= http.StatusBadRequest {
		status = end.exit.Code + 256 // it exits with the HTTP status, of which one byte is left
	}
	return classify(status, message, end.now)
}
