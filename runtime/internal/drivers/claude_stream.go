package drivers

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"

	"dzplan/runtime/backend"
)

// claudeStream reads Claude Code's stream-json.
type claudeStream struct {
	model    string
	usage    backend.Usage // so far, in case no result comes
	apiError string        // the kind of the latest API error
	limit    claudeLimit
	denials  []string
	text     claudeText
	result   *claudeEvent
}

// claudeText keeps the start of a long reply. At the output limit Claude Code
// has the model go on in a new message, and its result holds only the last.
type claudeText struct {
	earlier  string // of the messages that the latest one continues
	id, text string // of the latest
	stop     string
}

func (p *claudeText) add(m claudeMessage) {
	if m.ID != p.id { // a message comes a block at a time
		next := claudeText{id: m.ID}
		if p.stop == "max_tokens" {
			next.earlier = p.earlier + p.text
		}
		*p = next
	}
	p.stop = m.StopReason
	for _, block := range m.Content {
		p.text += block.Text
		if block.Type == "tool_use" {
			p.earlier, p.text = "", ""
		}
	}
}

type claudeEvent struct {
	Type     string `json:"type"`
	Subtype  string `json:"subtype"`
	Subagent string `json:"parent_tool_use_id"`

	// assistant
	Message claudeMessage `json:"message"`
	Error   string        `json:"error"`

	// stream_event
	Event struct {
		Type    string        `json:"type"`
		Message claudeMessage `json:"message"`
		Delta   claudeMessage `json:"delta"`
		Usage   claudeUsage   `json:"usage"`
	} `json:"event"`

	// rate_limit_event
	Limit claudeLimit `json:"rate_limit_info"`

	// result
	IsError    bool            `json:"is_error"`
	Status     int             `json:"api_error_status"`
	Terminal   string          `json:"terminal_reason"`
	StopReason string          `json:"stop_reason"`
	Turns      *int            `json:"num_turns"`
	Result     string          `json:"result"`
	Structured json.RawMessage `json:"structured_output"`
	Errors     []string        `json:"errors"`
	USD        *float64        `json:"total_cost_usd"`
	Usage      claudeUsage     `json:"usage"`
	ByModel    map[string]struct {
		InputTokens, OutputTokens, CacheReadInputTokens, CacheCreationInputTokens int64
	} `json:"modelUsage"`
	Denials []struct {
		Tool  string    `json:"tool_name"`
		Input toolInput `json:"tool_input"`
	} `json:"permission_denials"`
}

type claudeMessage struct {
	ID         string      `json:"id"`
	Model      string      `json:"model"`
	StopReason string      `json:"stop_reason"`
	Usage      claudeUsage `json:"usage"`
	Content    []struct {
		Type  string    `json:"type"`
		Text  string    `json:"text"`
		Name  string    `json:"name"`
		Input toolInput `json:"input"`
	} `json:"content"`
}

type claudeUsage struct {
	Input         int64 `json:"input_tokens"`
	CacheRead     int64 `json:"cache_read_input_tokens"`
	CacheCreation int64 `json:"cache_creation_input_tokens"`
	Output        int64 `json:"output_tokens"`
}

func (u claudeUsage) input() int64 { return u.Input + u.CacheRead + u.CacheCreation }

type claudeLimit struct {
	Status   string `json:"status"`
	ResetsAt int64  `json:"resetsAt"`
}

var claudeNoTool = lazyRegexp(`"content":"<tool_use_error>Error: No such tool available: ([\w-]{1,100})`)

func (s *claudeStream) event(line []byte) activity {
	var e claudeEvent
	if s.result != nil || !decodeEvent(line, &e) {
		return activity{}
	}
	switch e.Type {
	case "stream_event":
		s.usage.Input += e.Event.Message.Usage.input()
		s.usage.Output += e.Event.Usage.Output
		if e.Subagent == "" {
			s.text.stop = cmp.Or(e.Event.Delta.StopReason, s.text.stop)
		}
		return activity{working: e.Event.Type == "content_block_delta"}
	case "assistant":
		return s.assistant(e)
	case "user": // a tool's result
		if m := claudeNoTool().FindSubmatch(line); m != nil { // the result lists only tools that were offered
			s.denials = addDenial(s.denials, string(m[1])+" (not among the stage's tools)")
		}
		return activity{working: true}
	case "system":
		return activity{working: e.Subtype == "task_progress"} // of a subagent
	case "rate_limit_event":
		s.limit = e.Limit
	case "result":
		s.result = &e
		return activity{final: true}
	}
	return activity{}
}

func (s *claudeStream) assistant(e claudeEvent) activity {
	if e.Error != "" || e.Message.Model == "<synthetic>" { // the CLI's words, not the model's
		s.apiError = e.Error
		return activity{}
	}
	s.apiError = ""
	if e.Subagent == "" {
		s.model = cmp.Or(e.Message.Model, s.model)
		s.text.add(e.Message)
	}
	p := activity{working: true}
	for _, block := range e.Message.Content {
		switch block.Type {
		case "tool_use":
			p.action = block.Input.describe(block.Name)
		case "text":
			p.action = summarize(block.Text)
		}
	}
	return p
}

func (s *claudeStream) reply(end programEnd) backend.Reply {
	reply := backend.Reply{Model: s.model, Usage: s.usage, Denials: s.denials}
	r := s.result
	if r == nil {
		reply.Fault = end.noResultFault()
		return reply
	}
	reply.Usage = r.usage()
	for _, d := range r.Denials {
		reply.Denials = addDenial(reply.Denials, d.Input.describe(d.Tool))
	}
	switch {
	case r.IsError, strings.HasPrefix(r.Subtype, "error"): // an API error has the subtype "success"
		reply.Fault = s.fault(end.now)
	case len(r.Structured) > 0 && string(r.Structured) != "null":
		reply.Text = string(r.Structured)
	case r.Turns != nil && *r.Turns == 0: // the result is the CLI's own, as when a hook blocks the prompt
		why, _, _ := strings.Cut(r.Result, "Original prompt:")
		reply.Fault = faultf(backend.Rejected, "Claude Code did not send the prompt to the model: %s", why)
	default:
		reply.Text = s.text.earlier + r.Result
	}
	return reply
}

// usage prefers the count by model, since the total misses subagents and, on a
// stop at the cap, the last request.
func (e *claudeEvent) usage() backend.Usage {
	var u backend.Usage
	for _, m := range e.ByModel {
		u.Input += m.InputTokens + m.CacheReadInputTokens + m.CacheCreationInputTokens
		u.Output += m.OutputTokens
	}
	if len(e.ByModel) == 0 {
		u.Input, u.Output = e.Usage.input(), e.Usage.Output
	}
	if e.USD != nil && (*e.USD > 0 || u != backend.Usage{}) {
		u.USD = e.USD
	}
	return u
}

func (s *claudeStream) fault(now time.Time) *backend.Fault {
	r := s.result
	detail := cmp.Or(strings.Join(r.Errors, "; "), r.Result, r.Subtype)
	var class backend.Class
	switch {
	case r.Subtype == "error_max_budget_usd":
		class = backend.OverCap
	case r.Subtype == "error_max_structured_output_retries":
		class = backend.BadOutput
	case r.Terminal == "prompt_too_long", r.Terminal == "blocking_limit":
		class = backend.ContextFull
	case r.StopReason == "refusal", s.apiError == "model_not_found":
		class = backend.Rejected
	case s.apiError == "authentication_failed", s.apiError == "oauth_org_not_allowed",
		s.apiError == "cloud_credential_error":
		class = backend.Login
	case s.apiError == "billing_error":
		class = backend.UsageLimit
	case s.apiError == "rate_limit" && s.limit.Status == "rejected" && s.limit.ResetsAt > 0:
		fault := faultf(backend.UsageLimit, "%s", detail)
		fault.ResetsAt = time.Unix(s.limit.ResetsAt, 0)
		fault.OneModel = oneModelPhrase().MatchString(detail)
		return fault
	default:
		return classify(r.Status, detail, now)
	}
	return faultf(class, "%s", detail)
}
