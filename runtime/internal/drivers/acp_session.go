package drivers

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/coder/acp-go-sdk"

	"dzplan/internal/glob"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/fsutil"
)

// acpSession is the client's side of a session: it gathers the reply, and
// answers requests for permission from the stage's access.
type acpSession struct {
	req     backend.Request
	watch   *watchdog
	updates atomic.Int64 // how many have come

	mu           sync.Mutex
	sendsNotices bool // the agent's notices and errors come as the model's text
	prompted     bool
	answered     bool // the model has said or done something
	turn         acpTurnState
	answer       replyBuilder
	calls        map[acp.ToolCallId]acpCall // under way; a request may name one by its id alone
	denials      []string
	notices      []string
	model        string
	usage        backend.Usage
	usd          *float64 // of the whole session
}

// acpCall is the part of a tool call that permissions depend on.
type acpCall struct {
	id    acp.ToolCallId
	kind  acp.ToolKind
	title string
	paths []string
	asked bool
}

func (c acpCall) mayChangeFiles() bool {
	return slices.Contains([]acp.ToolKind{acp.ToolKindEdit, acp.ToolKindDelete, acp.ToolKindMove, acp.ToolKindExecute}, c.kind)
}

func (c acpCall) String() string { return cmp.Or(c.title, string(c.kind), "a tool call") }

// acpResponse is the end of a turn.
type acpResponse struct {
	StopReason acp.StopReason `json:"stopReason"`
	Usage      acp.Usage      `json:"usage"`
	Meta       struct {
		Quota struct {
			Models []struct {
				Model string `json:"model"`
			} `json:"model_usage"`
		} `json:"quota"` // Gemini CLI's; the protocol has no field for the model that answered
	} `json:"_meta"`
}

// receive handles one line, and reports whether it is a request or a response.
func (s *acpSession) receive(line []byte) (p activity, isCall bool) {
	var m struct {
		ID     json.RawMessage `json:"id"`
		Method string          `json:"method"`
		Params json.RawMessage `json:"params"`
	}
	if json.Unmarshal(line, &m) != nil {
		return activity{}, false
	}
	var n acp.SessionNotification
	if m.Method != acp.ClientMethodSessionUpdate || json.Unmarshal(m.Params, &n) != nil {
		return activity{}, m.ID != nil
	}
	s.updates.Add(1)
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.prompted {
		return activity{}, false
	}
	p = s.update(n.Update, m.Params)
	s.answered = s.answered || p.working
	return p, false
}

func (s *acpSession) update(u acp.SessionUpdate, params json.RawMessage) activity {
	switch {
	case u.AgentMessageChunk != nil:
		s.addChunkUsage(params)
		if text := u.AgentMessageChunk.Content.Text; text != nil {
			return s.addText(text.Text)
		}
	case u.ToolCall != nil:
		c := u.ToolCall
		return s.toolUpdate(acp.ToolCallUpdate{
			ToolCallId: c.ToolCallId, Kind: acp.PatchSet(c.Kind), Title: acp.PatchSet(c.Title),
			Locations: acp.PatchSet(c.Locations), Content: acp.PatchSet(c.Content),
		}, c.Status)
	case u.ToolCallUpdate != nil:
		c := u.ToolCallUpdate
		status, _ := c.Status.Value()
		return s.toolUpdate(acp.ToolCallUpdate{
			ToolCallId: c.ToolCallId, Kind: c.Kind, Title: c.Title, Locations: c.Locations, Content: c.Content,
		}, status)
	case u.ConfigOptionUpdate != nil:
		s.model = cmp.Or(bareModel(chosenModel(u.ConfigOptionUpdate.ConfigOptions)), s.model)
	case u.UsageUpdate != nil:
		s.turn.contexts += u.UsageUpdate.Used
		if cost := u.UsageUpdate.Cost; cost != nil && cost.Currency == "USD" && cost.Amount > 0 {
			s.usd = &cost.Amount
		}
	}
	return activity{working: u.AgentThoughtChunk != nil || u.Plan != nil}
}

func (s *acpSession) addChunkUsage(params json.RawMessage) {
	var n struct {
		Update struct {
			Meta struct {
				Usage struct{ InputTokens, OutputTokens int64 }
			} `json:"_meta"`
		}
	}
	decodeEvent(params, &n)
	s.turn.chunks.Input += n.Update.Meta.Usage.InputTokens
	s.turn.chunks.Output += n.Update.Meta.Usage.OutputTokens
}

// agentNotice matches a whole sentence. The model's own text comes a few words at a time.
var agentNotice = lazyRegexp(`(?s)^(Info|Warning|Error): (\S*/\S.*|\S+ \S+ \S.*)`)

func (s *acpSession) addText(text string) activity {
	if match := agentNotice().FindStringSubmatch(text); match != nil && s.sendsNotices {
		if match[1] == "Error" {
			s.turn.problem = match[2]
		}
		return activity{}
	}
	if text == "" {
		return activity{}
	}
	s.answer.add(text)
	s.turn.refused = ""
	s.turn.problem = ""

	// The model speaks again, so its tools have ended, even if the agent did not say so.
	p := activity{working: true}
	for id := range s.calls {
		p.ended = append(p.ended, string(id))
	}
	return p
}

func (s *acpSession) toolUpdate(u acp.ToolCallUpdate, status acp.ToolCallStatus) activity {
	p := activity{working: true}
	id := []string{string(u.ToolCallId)}
	before := s.calls[u.ToolCallId]
	call := s.track(u)
	if before.title == "" {
		p.action = call.title
	}
	switch status {
	case acp.ToolCallStatusInProgress:
		p.started = id
	case acp.ToolCallStatusCompleted, acp.ToolCallStatusFailed:
		p.ended = id
		delete(s.calls, u.ToolCallId)
	default:
	}
	ranUnasked := status == acp.ToolCallStatusCompleted && !call.asked
	if ranUnasked && call.mayChangeFiles() && s.req.Access != backend.Write && !permits(s.req, call) {
		s.notice(fmt.Sprintf("the agent ran %q without asking, though the stage is read-only", call))
	}
	return p
}

func (s *acpSession) notice(text string) { s.notices = addDenial(s.notices, text) }

// track adds an update to what is known of a tool call.
func (s *acpSession) track(u acp.ToolCallUpdate) acpCall {
	call, known := s.calls[u.ToolCallId]
	if !known {
		s.answer.noteToolCall()
	}
	if len(s.calls) == 0 {
		s.turn.rounds++
	}
	kind, _ := u.Kind.Value()
	title, _ := u.Title.Value()
	call.id = u.ToolCallId
	call.kind = cmp.Or(kind, call.kind)
	call.title = cmp.Or(summarize(title), call.title)
	locations, _ := u.Locations.Value()
	for _, l := range locations {
		call.paths = append(call.paths, l.Path)
	}
	contents, _ := u.Content.Value()
	for _, c := range contents {
		if c.Diff != nil {
			call.paths = append(call.paths, c.Diff.Path)
		}
	}
	slices.Sort(call.paths)
	call.paths = slices.Compact(call.paths)
	if s.calls == nil {
		s.calls = map[acp.ToolCallId]acpCall{}
	}
	s.calls[u.ToolCallId] = call
	return call
}

// handle serves the agent's requests. The client offers no files or terminals.
func (s *acpSession) handle(_ context.Context, method string, params json.RawMessage) (any, *acp.RequestError) {
	if method != acp.ClientMethodSessionRequestPermission {
		return nil, acp.NewMethodNotFound(method)
	}
	var ask acp.RequestPermissionRequest
	if err := json.Unmarshal(params, &ask); err != nil {
		return nil, acp.NewInvalidParams(err.Error())
	}
	choose := func(kind acp.PermissionOptionKind) (acp.RequestPermissionResponse, bool) {
		for _, option := range ask.Options {
			if option.Kind == kind {
				selected := acp.NewRequestPermissionOutcomeSelected(option.OptionId)
				return acp.RequestPermissionResponse{Outcome: selected}, true
			}
		}
		return acp.RequestPermissionResponse{Outcome: acp.NewRequestPermissionOutcomeCancelled()}, false
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	call := s.track(ask.ToolCall)
	call.asked = true
	s.calls[ask.ToolCall.ToolCallId] = call
	id := []string{string(ask.ToolCall.ToolCallId)}
	// Never "allow always": the agent would not ask about the next path.
	if allow, ok := choose(acp.PermissionOptionKindAllowOnce); ok && permits(s.req, call) {
		s.watch.observe(activity{working: true, started: id})
		return allow, nil
	}
	s.denials = addDenial(s.denials, call.String())
	s.turn.refused = call.String()
	s.watch.observe(activity{working: true, action: "denied: " + call.String(), ended: id})
	reject, _ := choose(acp.PermissionOptionKindRejectOnce)
	return reject, nil
}

func permits(req backend.Request, call acpCall) bool {
	kind := string(cmp.Or(call.kind, acp.ToolKindOther))
	if kind == string(acp.ToolKindOther) && slices.ContainsFunc(req.MCP, call.isToolOf) {
		return true
	}
	isNamed := slices.Contains(req.Tools, kind) || slices.Contains(req.ExtraTools, kind)
	if req.Tools != nil && !isNamed {
		return false
	}
	all := func(ok func(path string) bool) bool {
		return !slices.ContainsFunc(call.paths, func(path string) bool { return !ok(path) })
	}
	switch call.kind {
	case acp.ToolKindThink:
		return true
	case acp.ToolKindRead, acp.ToolKindSearch:
		return all(func(path string) bool {
			holds := func(dir string) bool { return filepath.IsAbs(path) && relativePath(dir, path) != "" }
			return relativePath(req.Dir, path) != "" || holds(req.Files) || slices.ContainsFunc(req.Skills, holds)
		})
	case acp.ToolKindEdit, acp.ToolKindDelete, acp.ToolKindMove:
		return req.Access == backend.Write && len(call.paths) > 0 && all(func(path string) bool {
			rel := relativePath(req.Dir, path)
			return rel != "" && glob.Match(req.Writes, rel)
		})
	case acp.ToolKindSwitchMode: // to one in which it need not ask
		return false
	default: // a command, a fetch, or an unknown kind
		return req.Access == backend.Write || isNamed
	}
}

// isToolOf goes by the titles and ids that agents give to a server's tools, since the protocol does not name the server.
func (c acpCall) isToolOf(server backend.MCPServer) bool {
	name := regexp.QuoteMeta(server.Name)
	title := `^(?:Tool: |mcp__?)?` + name + `[-_/.]\S+$|^\S+ \(` + name + ` MCP Server\)`
	return regexp.MustCompile(title).MatchString(c.title) || strings.HasPrefix(string(c.id), "mcp_"+server.Name+"_")
}

// relativePath returns where a path leads inside dir, links followed, or "" if it
// leads outside. The path need not exist yet.
func relativePath(dir, path string) string {
	if dir == "" || slices.Contains(strings.Split(filepath.ToSlash(path), "/"), "..") {
		return ""
	}
	path = fsutil.InDir(dir, path)
	root, target := resolveLinks(dir), resolveLinks(path)
	if rel, err := filepath.Rel(root, target); err == nil && target != "" && filepath.IsLocal(rel) {
		return filepath.ToSlash(rel)
	}
	return ""
}

// resolveLinks follows the links in a path whose end may be missing. It returns ""
// for a link that leads nowhere.
func resolveLinks(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if _, err := os.Lstat(path); err == nil || filepath.Dir(path) == path {
		return ""
	}
	if parent := resolveLinks(filepath.Dir(path)); parent != "" {
		return filepath.Join(parent, filepath.Base(path))
	}
	return ""
}

// reply returns the call's reply, given what the session had cost before it.
func (s *acpSession) reply(stop acp.StopReason, err error, usdBefore *float64, end programEnd) backend.Reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	reply := s.answer.reply()
	reply.Denials = s.denials
	reply.Notices = s.notices
	reply.Usage = s.usage
	reply.Usage.USD = s.usd
	if s.usd != nil && usdBefore != nil && *s.usd > *usdBefore { // some agents count from zero again
		reply.Usage.USD = new(*s.usd - *usdBefore)
	}
	if s.answered {
		reply.Model = s.model
	}
	reply.Fault = cmp.Or(acpFault(stop, err, end), reply.Fault)
	if reply.Fault == nil && s.turn.problem != "" {
		reply.Fault = classify(statusIn(s.turn.problem), s.turn.problem, end.now)
	}
	return reply
}

func acpFault(stop acp.StopReason, err error, end programEnd) *backend.Fault {
	if own, ok := errors.AsType[faultError](err); ok {
		return own.Fault
	}
	if answer, ok := agentError(err); ok {
		if needsLogin(err) {
			return faultf(backend.Login, "%s; sign in with the agent's own command", errorText(answer))
		}
		status := 0
		if answer.Code < 600 { // some agents pass an HTTP status on
			status = max(0, answer.Code)
		}
		return classify(status, errorText(answer), end.now)
	}
	switch {
	case err != nil:
		return end.noResultFault()
	case stop == acp.StopReasonEndTurn:
		return nil
	case stop == acp.StopReasonMaxTokens:
		return truncatedFault()
	case stop == acp.StopReasonRefusal:
		return refusalFault()
	}
	return faultf(backend.Failed, "the agent stopped early (%s)", stop)
}

// agentError returns the error that the agent sent. The library creates errors of
// the same type when the agent has exited, and those do not count.
func agentError(err error) (*acp.RequestError, bool) {
	answer, ok := errors.AsType[*acp.RequestError](err)
	if !ok {
		return nil, false
	}
	data := string(answer.Data)
	return answer, !strings.Contains(data, "peer disconnected") && !strings.Contains(data, "broken pipe")
}

func errorText(answer *acp.RequestError) string {
	return strings.TrimSpace(answer.Message + " " + string(answer.Data))
}
