//go:build unix

package drivers

import (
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
	server := httptest.NewServer(handler)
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
