//go:build unix

package drivers

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/compiler/ir"
	"dzplan/lang/types"
	"dzplan/runtime/backend"
	"dzplan/test/fakeapi"
)

func chatTo(url string) backend.Request {
	return backend.Request{
		Setup: backend.Setup{Backend: &ir.Backend{Name: "local", Protocol: "openai", URL: url + "/v1/"}, Environ: []string{"KEY=dummy", "OPENAI_API_KEY=other"}},
		Model: "qwen3:32b", Prompt: "Say hello.",
	}
}

func chatServer(t *testing.T, handler http.HandlerFunc) backend.Request {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// To close a connection with input unread resets it, which can lose the reply.
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		handler(w, r)
	}))
	t.Cleanup(server.Close)
	return chatTo(server.URL)
}

func TestChat(t *testing.T) {
	api := fakeapi.Start(t, fakeapi.Step{Text: "Hello to you."}, fakeapi.Step{Typed: `{"value": [{"key": "a", "value": 1}]}`})
	req := chatTo(api.URL)
	assert.Equal(t, backend.Reply{Text: "Hello to you.", Model: "qwen3:32b", Usage: backend.Usage{Input: 100, Output: 20}}, call(t, req))

	req.Backend.KeyEnv, req.Output, req.Files = "KEY", types.Map(types.Number), t.TempDir()
	write(t, filepath.Join(req.Files, "notes.md"), "a ``` fence\n")
	assert.Equal(t, `{"a":1}`, call(t, req).Text)

	plain, typed := api.Requests()[0], api.Requests()[1]
	assert.Equal(t, "/v1/chat/completions", plain.Path)
	assert.Contains(t, plain.Texts(), "Say hello.")
	assert.Empty(t, plain.Header.Get("Authorization"))
	assert.Equal(t, "Bearer dummy", typed.Header.Get("Authorization"))
	assert.Contains(t, typed.Body, `"strict":true`)
	assert.True(t, typed.Says("notes.md:\n````\na ``` fence\n````\n"))

	write(t, filepath.Join(req.Files, "image"), "\xff")
	requireFault(t, call(t, req), backend.Rejected, "image is not UTF-8")
	req.Access = backend.Write
	requireFault(t, call(t, req), backend.Rejected, "cannot write")
	assert.Len(t, api.Requests(), 2)
}

func TestChatErrors(t *testing.T) {
	for faultError, class := range map[fakeapi.Error]backend.Class{
		fakeapi.BadKey: backend.Login, fakeapi.RateLimit: backend.Transient, fakeapi.NoCredit: backend.UsageLimit,
		fakeapi.Overloaded: backend.Transient, fakeapi.NoSuchModel: backend.Rejected, fakeapi.ContextFull: backend.ContextFull,
	} {
		reply := call(t, chatTo(fakeapi.Start(t, fakeapi.Step{Error: faultError}).URL))
		requireFault(t, reply, class, "")
		assert.Zero(t, reply.Usage)
	}

	req := chatTo(fakeapi.Start(t, fakeapi.Step{Text: "half", Ending: fakeapi.Stall}).URL)
	req.Idle = 100 * time.Millisecond
	requireFault(t, call(t, req), backend.Timeout, "idle_timeout")

	gone := httptest.NewServer(nil)
	gone.Close()
	requireFault(t, call(t, chatTo(gone.URL)), backend.NotInstalled, "start the server")

	requireFault(t, call(t, chatServer(t, http.RedirectHandler("/elsewhere", http.StatusTemporaryRedirect).ServeHTTP)), backend.Rejected, "redirects to /elsewhere")

	reply := call(t, chatServer(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "7")
		w.WriteHeader(http.StatusTooManyRequests)
	}))
	requireFault(t, reply, backend.Transient, "429")
	assert.Equal(t, 7*time.Second, reply.Fault.RetryAfter)
}

func TestChatServerWithoutSchemasOrStreams(t *testing.T) {
	req := chatServer(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if body, _ := io.ReadAll(r.Body); strings.Contains(string(body), "response_format") {
			w.WriteHeader(http.StatusBadRequest)
			fmt.Fprint(w, `{"error": {"message": "This response_format type is unavailable"}}`)
			return
		}
		fmt.Fprint(w, "{\n"+`"choices": [{"message": {"content": "{\"value\": true}"}, "finish_reason": "stop"}]}`)
	})
	req.Output, req.Backend.Price = types.Bool, &ir.Price{Input: 1}
	reply := call(t, req)
	require.Nil(t, reply.Fault)
	assert.Equal(t, "true", reply.Text)
	assert.Positive(t, reply.Usage.Input, "estimated, so that the price applies")
}

// chatReplying returns a request to a server that gives one reply, with this usage.
func chatReplying(t *testing.T, content, usage string) backend.Request {
	return chatServer(t, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `data: {"choices": [{"delta": {"content": %q}, "finish_reason": "stop"}], "usage": {%s}}`+"\n", content, usage)
	})
}

func TestChatSystemAndImages(t *testing.T) {
	var body struct {
		Messages []struct{ Role, Content json.RawMessage }
	}
	req := chatServer(t, func(w http.ResponseWriter, r *http.Request) {
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&body))
		fmt.Fprintln(w, "data: [DONE]")
	})
	req.System = "Be brief."
	req.Files = t.TempDir()
	req.Images = []backend.Image{{Path: filepath.Join(req.Files, "a.png"), MediaType: "image/png"}}
	write(t, req.Images[0].Path, "\x89PNG\xff")
	require.Nil(t, call(t, req).Fault)
	require.Len(t, body.Messages, 2)
	assert.Equal(t, `"system""Be brief."`, string(body.Messages[0].Role)+string(body.Messages[0].Content))
	assert.Contains(t, string(body.Messages[1].Content), `{"type":"image_url","image_url":{"url":"data:image/png;base64,iVBOR/8="}}`)
	assert.NotContains(t, string(body.Messages[1].Content), "PNG")
}

func TestChatNoticesACutPrompt(t *testing.T) {
	req := chatReplying(t, "Fine.", `"prompt_tokens": 4096, "completion_tokens": 2`)
	req.Prompt = strings.Repeat("+\ttotal += price(item)\n", 4000)
	reply := call(t, req)
	requireFault(t, reply, backend.ContextFull, "read only 4096 tokens")
	assert.EqualValues(t, 4096, reply.Usage.Input)

	req.Prompt = strings.Repeat(strings.Repeat(" ", 60)+strings.Repeat("=", 60)+"word\n", 1000)
	assert.Equal(t, "Fine.", call(t, req).Text, "such a prompt really has few tokens")
}

func TestChatCost(t *testing.T) {
	for usage, want := range map[string]*float64{
		`"cost": 2`: new(2.0),
		`"cost": 0, "cost_details": {"upstream_inference_cost": 3}`:                     new(3.0),
		`"cost": 0.25, "is_byok": true, "cost_details": {"upstream_inference_cost": 3}`: new(3.25),
		`"cost": 3, "is_byok": false, "cost_details": {"upstream_inference_cost": 3}`:   new(3.0),
		`"cost": 2, "cost_details": {"upstream_inference_cost": null}`:                  new(2.0),
		`"cost": 0, "is_byok": true`:                                                    nil,
	} {
		assert.Equal(t, want, call(t, chatReplying(t, "Fine.", usage)).Usage.USD, usage)
	}
}

func TestChatDropsThinking(t *testing.T) {
	for content, want := range map[string]string{
		"\n<think>\nHm.\n</think>\n\nYes.": "Yes.",
		"<think>never closed":              "",
		"Use <think> and\n</think> tags.":  "Use <think> and\n</think> tags.",
	} {
		assert.Equal(t, want, call(t, chatReplying(t, content, "")).Text)
	}
	for content, want := range map[string]string{
		`<think>{"value": "a"}</think>{"value": "b"}`: `"b"`,
		"Hm.\n</think>\n" + `{"value": "b"}`:          `"b"`,
		`{"value": "a</think>b"}`:                     `"a</think>b"`,
	} {
		req := chatReplying(t, content, "")
		req.Output = types.String
		assert.JSONEq(t, want, call(t, req).Text)
	}
}

func TestChatReadsTheProvidersError(t *testing.T) {
	req := chatServer(t, func(w http.ResponseWriter, r *http.Request) {
		raw := "no such thing"
		if body, _ := io.ReadAll(r.Body); strings.Contains(string(body), "response_format") {
			raw = "response_format is not supported"
		}
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprintf(w, `{"error": {"code": 400, "message": "Provider returned error", "metadata": {"provider_name": "Acme", "raw": %q}}}`, raw)
	})
	req.Output = types.Bool
	requireFault(t, call(t, req), backend.Rejected, "Provider returned error: Acme: no such thing")
}

func TestRetryAfter(t *testing.T) {
	now := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	for hint, want := range map[string]time.Duration{
		"1.5": 1500 * time.Millisecond, "Fri, 02 Jan 2026 03:05:05 GMT": time.Minute, "-1": 0, "NaN": 0, "soon": 0,
	} {
		assert.Equal(t, want, retryAfter(http.Header{"Retry-After": {hint}}, now), hint)
	}
	assert.Equal(t, time.Second/4, retryAfter(http.Header{"Retry-After": {"1"}, "Retry-After-Ms": {"250"}}, now))
}

func TestChatCheck(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("it sent a request") }))
	setup := chatTo(server.URL).Setup
	check := func() backend.Reply { return backend.Reply{Fault: chat{}.Check(t.Context(), setup, backend.Review)} }
	assert.Nil(t, check().Fault)
	server.Close()
	requireFault(t, check(), backend.NotInstalled, "start the server")
	setup.Backend.KeyEnv = "UNSET"
	requireFault(t, check(), backend.Login, "UNSET is not set")
}
