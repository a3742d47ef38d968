package drivers

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"dzplan/runtime/backend"
)

// claudeStream reads Claude Code's stream-json.
type claudeStream struct {
	stdin      *claudeStdin
	servers    []backend.MCPServer // that must start
	launchers  mcpLaunchers
	typed      bool
	ownRetries bool // the user has set how often the CLI retries

	model    string
	usage    backend.Usage // so far, in case no result comes
	apiError string        // the kind of the latest API error
	limit    claudeLimit
	denials  []string
	text     claudeText
	result   *claudeEvent
	final    bool // no other result can follow

	calls      map[string]string // what each unanswered tool call is about, by its id
	answer     string            // the one after which a Stop hook first made the model go on
	quotas     map[string]backend.Quota
	retryAfter time.Duration  // the vendor's hint, if the latest request had one
	aborted    *backend.Fault // why the driver stopped the CLI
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

	// system
	Servers []struct {
		Name   string `json:"name"`
		Status string `json:"status"`
	} `json:"mcp_servers"`
	Tool        string  `json:"tool_name"`
	ToolID      string  `json:"tool_use_id"`
	RetryMillis float64 `json:"retry_delay_ms"`
	RetryStatus int     `json:"error_status"`

	// user
	Hook struct {
		Event string `json:"event"`
	} `json:"hook_feedback"`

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
		ID    string    `json:"id"`
		Call  string    `json:"tool_use_id"` // that a result answers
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
	claudeWindow
	Status  string                  `json:"status"`
	Name    string                  `json:"rateLimitType"`
	Overage bool                    `json:"isUsingOverage"`
	Windows map[string]claudeWindow `json:"unifiedWindows"`
}

type claudeWindow struct {
	Used     *float64 `json:"utilization"`
	ResetsAt int64    `json:"resetsAt"`
}

var claudeNoTool = lazyRegexp(`"content":"<tool_use_error>Error: No such tool available: ([\w-]{1,100})`)

func (s *claudeStream) event(line []byte) activity {
	var e claudeEvent
	if s.final || s.aborted != nil || !decodeEvent(line, &e) {
		return activity{}
	}
	switch e.Type {
	case "stream_event":
		s.usage.Input += e.Event.Message.Usage.input()
		s.usage.Output += e.Event.Usage.Output
		if e.Subagent == "" {
			s.text.stop = cmp.Or(e.Event.Delta.StopReason, s.text.stop)
		}
		p := activity{working: e.Event.Type == "content_block_delta"}
		if e.Subagent == "" && e.Event.Type == "message_start" { // a call in a reply that broke off gets no result
			p.ended = slices.Collect(maps.Keys(s.calls))
			clear(s.calls)
		}
		return p
	case "assistant":
		return s.assistant(e)
	case "user":
		return s.user(e, line)
	case "system":
		return s.system(e)
	case "tool_progress":
		return activity{working: true}
	case "rate_limit_event":
		s.noteLimit(e.Limit)
	case "result":
		return s.endTurn(e)
	}
	return activity{}
}

// endTurn handles a result. A steer that came too late for this turn starts another, whose
// result counts the cost of both. So after a steer the last result is the one before the CLI exits.
func (s *claudeStream) endTurn(e claudeEvent) activity {
	if s.result != nil {
		e.Denials = append(s.result.Denials, e.Denials...)
	}
	s.result = &e
	s.final = !s.stdin.end() || e.IsError
	return activity{working: !s.final, final: s.final}
}

func (s *claudeStream) assistant(e claudeEvent) activity {
	if e.Error != "" || e.Message.Model == "<synthetic>" { // the CLI's words, not the model's
		s.apiError = e.Error
		return activity{}
	}
	s.apiError = ""
	s.retryAfter = 0
	if e.Subagent == "" {
		s.model = cmp.Or(e.Message.Model, s.model)
		s.text.add(e.Message)
	}
	p := activity{working: true}
	for _, block := range e.Message.Content {
		switch block.Type {
		case "tool_use":
			p.action = block.Input.describe(block.Name)
			if s.calls == nil {
				s.calls = map[string]string{}
			}
			s.calls[block.ID] = p.action
			// A subagent can stall like any model, and it reports its own tools.
			if block.ID != "" && block.Name != "Agent" && block.Name != "Task" {
				p.started = append(p.started, block.ID)
			}
		case "text":
			p.action = summarize(block.Text)
		}
	}
	return p
}

// user handles a tool's result or a hook's feedback.
func (s *claudeStream) user(e claudeEvent, line []byte) activity {
	p := activity{working: true}
	if m := claudeNoTool().FindSubmatch(line); m != nil { // the result lists only tools that were offered
		p.action = s.deny(string(m[1]) + " (not among the stage's tools)")
	}
	stopHook := e.Hook.Event == "Stop"
	for _, block := range e.Message.Content {
		if block.Call != "" {
			p.ended = append(p.ended, block.Call)
			delete(s.calls, block.Call)
		}
		stopHook = stopHook || strings.HasPrefix(block.Text, "Stop hook feedback:")
	}
	if stopHook && e.Subagent == "" && !s.typed && s.answer == "" {
		s.answer = s.text.earlier + s.text.text
	}
	return p
}

// deny records a refused tool, and returns the action that reports it.
func (s *claudeStream) deny(what string) string {
	s.denials = addDenial(s.denials, what)
	return "denied: " + what
}

func (s *claudeStream) system(e claudeEvent) activity {
	switch e.Subtype {
	case "init":
		s.answer = "" // a steer has begun another turn
		status := map[string]string{}
		for _, server := range e.Servers {
			status[server.Name] = server.Status
		}
		for i, server := range s.servers {
			if status[server.Name] != "connected" {
				return s.abort(faultf(backend.Rejected,
					"MCP server %q did not start (Claude Code reports it as %s); check its command or url\n%s",
					server.Name, cmp.Or(status[server.Name], "not loaded"), s.launchers.lastPrinted(i)))
			}
		}
	case "permission_denied":
		return activity{action: s.deny(cmp.Or(s.calls[e.ToolID], e.Tool))}
	case "api_retry":
		return s.retry(e)
	case "task_progress": // of a subagent
		return activity{working: true}
	}
	return activity{}
}

// retry handles the CLI's notice that it will repeat a request. If the call has used no
// tokens yet, the run does the waiting, since it may have another route. Otherwise the
// CLI goes on, because stopping it would lose its count of the cost.
func (s *claudeStream) retry(e claudeEvent) activity {
	delay := min(fromSeconds(e.RetryMillis/1000), longestBackoff)
	if s.ownRetries {
		return activity{}
	}
	s.retryAfter = 0
	if delay >= time.Second { // with no hint, the first retry comes sooner
		s.retryAfter = delay
	}
	switch {
	case s.usage != backend.Usage{}:
	case e.RetryStatus == http.StatusUnauthorized:
		return s.abort(faultf(backend.Login, "the API refused Claude Code's credential (401); %s", claudeLoginAdvice()))
	case s.retryAfter > 0:
		fault := faultf(backend.Transient, "the API answered %d (%s), and asked for a wait of %v",
			e.RetryStatus, e.Error, delay.Round(time.Second))
		fault.RetryAfter = delay
		return s.abort(fault)
	}
	return activity{wait: delay}
}

func (s *claudeStream) abort(fault *backend.Fault) activity {
	s.aborted = fault
	return activity{final: true, abort: true}
}

func (s *claudeStream) noteLimit(limit claudeLimit) {
	s.limit = limit
	windows := map[string]claudeWindow{}
	if limit.Status == "rejected" && limit.ResetsAt > 0 {
		limit.Used = new(1.0)
	}
	maps.Copy(windows, limit.Windows)
	if limit.Name != "" && limit.Used != nil {
		windows[limit.Name] = limit.claudeWindow
	}
	for name, window := range windows {
		// A limit such as seven_day_opus is one model's, and not the account's.
		if window.Used == nil || oneModelPhrase().MatchString(strings.ReplaceAll(name, "_", " ")+" limit") {
			continue
		}
		quota := backend.Quota{Name: name, Used: min(max(*window.Used, 0), 1)}
		if window.ResetsAt > 0 {
			quota.ResetsAt = time.Unix(window.ResetsAt, 0).UTC()
		}
		if s.quotas == nil {
			s.quotas = map[string]backend.Quota{}
		}
		s.quotas[name] = quota
	}
}

func (s *claudeStream) reply(end programEnd) backend.Reply {
	reply := backend.Reply{Model: s.model, Usage: s.usage, Denials: s.denials}
	for _, name := range slices.Sorted(maps.Keys(s.quotas)) {
		reply.Quotas = append(reply.Quotas, s.quotas[name])
	}
	if s.limit.Overage {
		reply.Notices = append(reply.Notices,
			`Claude Code is on extra usage, which costs cash; set billing = "metered" for dollar limits to count it`)
	}
	r := s.result
	if r == nil {
		reply.Fault = cmp.Or(s.aborted, end.noResultFault())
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
	case s.answer != "":
		reply.Text = s.answer
		reply.Notices = append(reply.Notices,
			"a Stop hook made the model go on; the reply is its first answer, and the log has the rest")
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

var claudeNoSession = lazyRegexp(`No conversation found|Failed to resume`)

func (s *claudeStream) fault(now time.Time) *backend.Fault {
	r := s.result
	detail := cmp.Or(strings.Join(r.Errors, "; "), r.Result, r.Subtype)
	var class backend.Class
	switch {
	case r.Subtype == "error_max_budget_usd":
		class = backend.OverCap
	case r.Subtype == "error_max_turns":
		class = backend.TurnLimit
	case r.Subtype == "error_during_execution" && claudeNoSession().MatchString(detail):
		class = backend.SessionLost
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
		fault := faultf(backend.UsageLimit, "%s", detail)
		fault.ResetsAt = parseResetTime(detail, now)
		return fault
	case s.apiError == "rate_limit" && s.limit.Status == "rejected" && s.limit.ResetsAt > 0 &&
		!throttlePhrase().MatchString(detail):
		fault := faultf(backend.UsageLimit, "%s", detail)
		fault.ResetsAt = time.Unix(s.limit.ResetsAt, 0)
		fault.OneModel = oneModelPhrase().MatchString(detail)
		return fault
	default:
		fault := classify(r.Status, detail, now)
		if fault.Class == backend.Transient {
			fault.RetryAfter = cmp.Or(fault.RetryAfter, s.retryAfter)
		}
		return fault
	}
	return faultf(class, "%s", detail)
}
