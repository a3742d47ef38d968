// Package fakeapi is a scripted stand-in for the model APIs of Anthropic, OpenAI
// (Responses and Chat Completions) and Google, close enough to drive the
// vendors' real CLIs in tests. It listens on loopback.
package fakeapi

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
)

// The tokens that every reply reports.
const (
	InputTokens  = 100
	OutputTokens = 20
)

// A Step is the answer to one request. Set one of its first seven fields, or
// none for an empty reply.
type Step struct {
	Text  string // a final answer
	Typed string // JSON, given as the CLI takes a typed answer
	Write string // a file to fill with Content, by the CLI's own edit tool
	Read  string // a file to read, by the CLI's own tool
	Shell string // a command to run, likewise
	Tool  string // any tool to call with Input
	Error Error

	Content string
	Input   map[string]any
	Model   string // to report in place of the one asked for
	Ending  Ending

	Before func() // is called when the request has come, before it is answered

	Namespace string            // of Tool, in the Responses API
	Headers   map[string]string // to add to the response
}

// An Ending is how a reply's stream ends.
type Ending int

// The endings.
const (
	Whole     Ending = iota
	Stall            // stops sending halfway
	Cut              // closes halfway
	MaxTokens        // says that the output limit was reached
)

// A Request is a call of a model, as it arrived.
type Request struct {
	Path   string
	Header http.Header
	Body   string
}

// Texts returns every string in the request's body.
func (r Request) Texts() []string {
	var texts []string
	dec := json.NewDecoder(strings.NewReader(r.Body))
	for {
		token, err := dec.Token()
		if err != nil {
			return texts
		}
		if text, ok := token.(string); ok {
			texts = append(texts, text)
		}
	}
}

// Says reports whether a string in the request's body contains the text.
func (r Request) Says(text string) bool {
	return slices.ContainsFunc(r.Texts(), func(s string) bool { return strings.Contains(s, text) })
}

// A Server answers each request with the next step of its script, and repeats the last.
type Server struct {
	URL string

	script   []Step
	mu       sync.Mutex
	requests []Request
}

// Start serves a script of at least one step until the test ends.
func Start(t testing.TB, script ...Step) *Server {
	t.Helper()
	s := &Server{script: script}
	server := httptest.NewServer(http.HandlerFunc(s.serve))
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	s.URL = server.URL
	return s
}

// Requests returns the calls so far.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

type object = map[string]any

// A vendorAPI is one vendor's API.
type vendorAPI struct {
	answer func(*exchange)
	refuse func(*exchange)
}

func vendorAPIFor(r *http.Request) (vendorAPI, bool) {
	switch p := r.URL.Path; {
	case r.Method != http.MethodPost:
	case strings.HasSuffix(p, "/v1/messages"):
		return vendorAPI{anthropicAnswer, anthropicError}, true
	case strings.HasSuffix(p, "/responses"):
		return vendorAPI{responsesAnswer, openAIError}, true
	case strings.HasSuffix(p, "/chat/completions"):
		return vendorAPI{chatAnswer, openAIError}, true
	case strings.HasSuffix(p, "enerateContent"):
		return vendorAPI{geminiAnswer, geminiError}, true
	}
	return vendorAPI{}, false
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	x := &exchange{w: w, r: r}
	api, ok := vendorAPIFor(r)
	switch {
	case r.Header.Get("Upgrade") != "": // sends Codex from WebSocket to HTTP at once
		x.reply(http.StatusUpgradeRequired, object{})
		return
	case !ok:
		x.reply(http.StatusNotFound, object{"error": object{"message": "no such endpoint"}})
		return
	}
	body, _ := io.ReadAll(r.Body)
	var asked struct {
		Model  string
		Stream bool
	}
	_ = json.Unmarshal(body, &asked) // the test checks the request
	inPath, method, _ := strings.Cut(path.Base(r.URL.Path), ":")

	s.mu.Lock()
	x.Step = s.script[min(len(s.requests), len(s.script)-1)]
	s.requests = append(s.requests, Request{r.URL.Path, r.Header, string(body)})
	x.id = fmt.Sprint(len(s.requests))
	s.mu.Unlock()

	if x.Before != nil {
		x.Before()
	}
	x.Model = cmp.Or(x.Model, asked.Model, inPath)
	x.streaming = asked.Stream || strings.HasPrefix(method, "stream")
	for name, value := range x.Headers {
		w.Header().Set(name, value)
	}
	if x.Error != "" {
		api.refuse(x)
	} else {
		api.answer(x)
	}
}

// An exchange is one request being answered.
type exchange struct {
	Step
	w         http.ResponseWriter
	r         *http.Request
	id        string
	streaming bool
}

func encode(v any) string {
	data, _ := json.Marshal(v) // only maps, slices, strings and numbers come here
	return string(data)
}

func (x *exchange) reply(status int, body object) {
	x.w.Header().Set("Content-Type", "application/json")
	x.w.WriteHeader(status)
	fmt.Fprint(x.w, encode(body))
}

// send writes a server-sent event. A name also becomes its type.
func (x *exchange) send(name string, event object) {
	x.w.Header().Set("Content-Type", "text/event-stream")
	if name != "" {
		event["type"] = name
		fmt.Fprintf(x.w, "event: %s\n", name)
	}
	fmt.Fprintf(x.w, "data: %s\n\n", encode(event))
	_ = http.NewResponseController(x.w).Flush() // the client may have gone
}

// endsEarly is called halfway, and reports whether the reply ends there.
func (x *exchange) endsEarly() bool {
	if x.Ending == Stall {
		<-x.r.Context().Done()
	}
	return x.Ending == Stall || x.Ending == Cut
}
