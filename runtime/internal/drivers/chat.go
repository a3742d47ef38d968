package drivers

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"syscall"
	"time"

	"dzplan/internal/schema"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/proc"
)

// chat drives the openai protocol: any server that has OpenAI's Chat
// Completions API. The model gets no tools.
type chat struct{}

type chatRequest struct {
	Model         string          `json:"model,omitempty"`
	Messages      []chatMessage   `json:"messages"`
	Effort        string          `json:"reasoning_effort,omitempty"`
	Format        json.RawMessage `json:"response_format,omitempty"`
	Stream        bool            `json:"stream"`
	StreamOptions struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`
}

func (chat) Status(s backend.Setup) backend.Status {
	st := installedStatus(s, keyCredential(s), true)
	if _, err := chatEndpoint(s); err != nil {
		st.Installed = false
		st.Remedy = err.Error()
	}
	return st
}

// Check finds a missing key, and a server that refuses connections. It sends no request.
func (chat) Check(ctx context.Context, s backend.Setup, _ backend.Access) *backend.Fault {
	endpoint, err := chatEndpoint(s)
	if err != nil {
		return faultf(backend.NotInstalled, "%v", err)
	}
	if fault := missingKey(s); fault != nil {
		return fault
	}
	if proxy, err := http.ProxyFromEnvironment(&http.Request{URL: endpoint}); err != nil || proxy != nil {
		return nil
	}
	dialer := net.Dialer{Timeout: 2 * time.Second}
	conn, err := dialer.DialContext(ctx, "tcp", net.JoinHostPort(endpoint.Hostname(), cmp.Or(endpoint.Port(), endpoint.Scheme)))
	if errors.Is(err, syscall.ECONNREFUSED) {
		return notListeningFault(s, endpoint)
	}
	if err == nil {
		_ = conn.Close()
	}
	return nil
}

func notListeningFault(s backend.Setup, endpoint *url.URL) *backend.Fault {
	return faultf(backend.NotInstalled, "nothing listens at %s; start the server of backend %q", endpoint.Host, s.Backend.Name)
}

func chatEndpoint(s backend.Setup) (*url.URL, error) {
	u, err := url.Parse(s.Backend.URL)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, fmt.Errorf("give backend %q a url such as http://localhost:11434/v1", s.Backend.Name)
	}
	if !strings.HasSuffix(u.Path, "/chat/completions") {
		u = u.JoinPath("chat", "completions")
	}
	return u, nil
}

func (chat) Call(ctx context.Context, req backend.Request) backend.Reply {
	endpoint, err := chatEndpoint(req.Setup)
	if err != nil {
		return backend.Reply{Fault: faultf(backend.NotInstalled, "%v", err)}
	}
	if req.Access == backend.Write {
		return backend.Reply{Fault: faultf(backend.Rejected,
			"backend %q cannot write files, since protocol openai has no tools; give this stage an agent CLI",
			req.Backend.Name)}
	}
	prompt, fault := inlineAttachments(req)
	fault = cmp.Or(missingKey(req.Setup), fault)
	if fault != nil {
		return backend.Reply{Fault: fault}
	}

	// The prompt has the schema too: some servers ignore it, and some enforce
	// it without showing it to the model.
	prompt = schema.Strict.Ask(prompt, req.Output)
	messages, fault := chatMessages(req, prompt)
	if fault != nil {
		return backend.Reply{Fault: fault}
	}
	sent := req.System + prompt
	body := chatRequest{Model: req.Model, Messages: messages, Effort: req.Effort, Stream: true}
	body.StreamOptions.IncludeUsage = true
	if req.Output != nil {
		body.Format = json.RawMessage(`{"type":"json_schema","json_schema":{"name":"reply","strict":true,"schema":` +
			string(schema.Strict.Of(req.Output)) + `}}`)
	}

	w := startWatchdog(ctx, req)
	defer w.stop()
	reply := chatPost(w, req, endpoint, body)
	if f := reply.Fault; body.Format != nil && f != nil && f.Class == backend.Rejected && schemaPhrase().MatchString(f.Detail) {
		body.Format = nil
		reply = chatPost(w, req, endpoint, body)
	}
	if reply.Fault == nil {
		reply.Fault = cutPromptFault(req, sent, reply.Usage.Input)
	}
	if reply.Fault == nil && reply.Usage == (backend.Usage{}) {
		reply.Usage = backend.Usage{Input: estimateTokens(len(sent)), Output: estimateTokens(len(reply.Text))}
	}
	reply.Text = schema.Strict.Read(withoutThinking(reply.Text, req.Output != nil), req.Output)
	return w.finalize(reply, sent)
}

// schemaPhrase is how a server says that it cannot enforce a schema.
var schemaPhrase = lazyRegexp(`(?i)response_format|json[_ ]schema`)

func chatPost(w *watchdog, req backend.Request, endpoint *url.URL, body chatRequest) backend.Reply {
	data, err := json.Marshal(body)
	if err != nil {
		return failedReply(err)
	}
	post, err := http.NewRequestWithContext(w.ctx, http.MethodPost, endpoint.String(), bytes.NewReader(data))
	if err != nil {
		return failedReply(err)
	}
	post.Close = true // calls are far apart, and an idle connection would outlive this one
	post.Header.Set("Content-Type", "application/json")
	if key := apiKey(req.Setup); key != "" {
		post.Header.Set("Authorization", "Bearer "+key)
	}
	// The prompt goes where the plan says and nowhere else.
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(post)
	if errors.Is(err, syscall.ECONNREFUSED) {
		return backend.Reply{Fault: notListeningFault(req.Setup, endpoint)}
	}
	if err != nil {
		return backend.Reply{Fault: faultf(backend.Transient, "cannot reach %s: %v", endpoint.Host, errors.Unwrap(err))}
	}
	defer response.Body.Close()
	content := io.TeeReader(response.Body, ignoreErrors(req.Log))
	if response.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(io.LimitReader(content, proc.MaxTail)) // the status says enough without it
		return backend.Reply{Fault: httpFault(response, text, time.Now())}
	}

	var s chatStream
	if strings.HasPrefix(response.Header.Get("Content-Type"), "application/json") { // a server that does not stream
		whole, _ := io.ReadAll(io.LimitReader(content, maxLine))
		w.observe(s.chunk(whole))
	} else {
		events := &lineWriter{handle: func(line []byte) { w.observe(s.event(line)) }}
		_, _ = io.Copy(events, content) // a broken stream shows as an unfinished reply
		events.flush()
	}
	return s.reply(programEnd{now: time.Now()})
}

func httpFault(response *http.Response, body []byte, now time.Time) *backend.Fault {
	if response.StatusCode/100 == 3 {
		return faultf(backend.Rejected, "the server redirects to %s; if you trust that address, make it the backend's url",
			response.Header.Get("Location"))
	}
	var parsed chatChunk
	decodeEvent(body, &parsed)
	fault := classify(response.StatusCode, response.Status+": "+cmp.Or(parsed.problem(), string(body)), now)
	if strings.Contains(fault.Detail, "input is not supported") { // llama.cpp's 500 for an image that the model cannot take
		fault.Class = backend.Rejected
	}
	if fault.Class != backend.Transient && fault.Class != backend.UsageLimit {
		return fault
	}
	if delay := retryAfter(response.Header, now); delay > 0 {
		return withRetryDelay(fault, delay, now)
	}
	return fault
}

// retryAfter returns how long a response asks the client to wait, or 0.
func retryAfter(header http.Header, now time.Time) time.Duration {
	if millis, err := strconv.ParseFloat(header.Get("Retry-After-Ms"), 64); err == nil && millis > 0 {
		return fromSeconds(millis / 1000)
	}
	hint := header.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(hint, 64); err == nil && seconds > 0 {
		return fromSeconds(seconds)
	}
	if at, err := http.ParseTime(hint); err == nil {
		return max(0, at.Sub(now))
	}
	return 0
}
