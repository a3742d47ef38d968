package drivers

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/coder/acp-go-sdk"

	"dzplan/internal/glob"
	"dzplan/runtime/backend"
)

// acpSession is the client's side of a session: it gathers the reply, and
// answers requests for permission from the stage's access.
type acpSession struct {
	req backend.Request

	mu      sync.Mutex
	answer  replyBuilder
	calls   map[acp.ToolCallId]acpCall // under way; a request may name one by its id alone
	denials []string
	usd     *float64
}

// acpCall is the part of a tool call that permissions depend on.
type acpCall struct {
	kind  acp.ToolKind
	title string
	paths []string
}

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

// message handles one line, and reports whether it is a request or a response.
func (s *acpSession) message(line []byte) (p activity, isCall bool) {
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

	s.mu.Lock()
	defer s.mu.Unlock()
	switch u := n.Update; {
	case u.AgentMessageChunk != nil:
		if text := u.AgentMessageChunk.Content.Text; text != nil {
			s.answer.add(text.Text)
		}
	case u.ToolCall != nil:
		s.answer.noteToolCall()
		p.action = s.track(acp.ToolCallUpdate{
			ToolCallId: u.ToolCall.ToolCallId,
			Kind:       acp.PatchSet(u.ToolCall.Kind), Title: acp.PatchSet(u.ToolCall.Title),
			Locations: acp.PatchSet(u.ToolCall.Locations), Content: acp.PatchSet(u.ToolCall.Content),
		}).title
	case u.ToolCallUpdate != nil:
		c := u.ToolCallUpdate
		s.track(acp.ToolCallUpdate{
			ToolCallId: c.ToolCallId, Kind: c.Kind, Title: c.Title, Locations: c.Locations, Content: c.Content,
		})
		if status, _ := c.Status.Value(); status == acp.ToolCallStatusCompleted || status == acp.ToolCallStatusFailed {
			delete(s.calls, c.ToolCallId)
		}
	case u.UsageUpdate != nil:
		if cost := u.UsageUpdate.Cost; cost != nil && cost.Currency == "USD" && cost.Amount > 0 {
			s.usd = &cost.Amount
		}
		return activity{}, false
	case u.AgentThoughtChunk == nil && u.Plan == nil:
		return activity{}, false
	}
	p.working = true
	return p, false
}

// track adds an update to what is known of a tool call.
func (s *acpSession) track(u acp.ToolCallUpdate) acpCall {
	call := s.calls[u.ToolCallId]
	kind, _ := u.Kind.Value()
	title, _ := u.Title.Value()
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
	// Never "allow always": the agent would not ask about the next path.
	if allow, ok := choose(acp.PermissionOptionKindAllowOnce); ok && permits(s.req, call) {
		return allow, nil
	}
	s.denials = addDenial(s.denials, cmp.Or(call.title, string(call.kind), "a tool call"))
	reject, _ := choose(acp.PermissionOptionKindRejectOnce)
	return reject, nil
}

func permits(req backend.Request, call acpCall) bool {
	if req.Tools != nil && !slices.Contains(req.Tools, string(cmp.Or(call.kind, acp.ToolKindOther))) {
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
			return relativePath(req.Dir, path) != "" || filepath.IsAbs(path) && relativePath(req.Files, path) != ""
		})
	case acp.ToolKindEdit, acp.ToolKindDelete, acp.ToolKindMove:
		return req.Access == backend.Write && len(call.paths) > 0 && all(func(path string) bool {
			rel := relativePath(req.Dir, path)
			return rel != "" && glob.Match(req.Writes, rel)
		})
	case acp.ToolKindSwitchMode: // to one in which it need not ask
		return false
	default: // a command, a fetch, or an unknown kind
		return req.Access == backend.Write || req.Tools != nil
	}
}

// relativePath returns where a path leads inside dir, links followed, or "" if it
// leads outside. The path need not exist yet.
func relativePath(dir, path string) string {
	if dir == "" || slices.Contains(strings.Split(filepath.ToSlash(path), "/"), "..") {
		return ""
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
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

func (s *acpSession) reply(response acpResponse, err error, end programEnd) backend.Reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	reply := s.answer.reply()
	reply.Denials = s.denials
	u := response.Usage
	output := u.OutputTokens
	if u.ThoughtTokens != nil && u.TotalTokens >= u.InputTokens+output+*u.ThoughtTokens {
		output += *u.ThoughtTokens
	}
	reply.Usage = backend.Usage{Input: max(u.InputTokens, u.TotalTokens-output), Output: output, USD: s.usd}
	if models := response.Meta.Quota.Models; len(models) > 0 {
		reply.Model = models[len(models)-1].Model
	}
	reply.Fault = cmp.Or(acpFault(response.StopReason, err, end), reply.Fault)
	return reply
}

func acpFault(stop acp.StopReason, err error, end programEnd) *backend.Fault {
	if own, ok := errors.AsType[faultError](err); ok {
		return own.Fault
	}
	if answer, ok := agentError(err); ok {
		if answer.Code == acp.NewAuthRequired(nil).Code {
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
