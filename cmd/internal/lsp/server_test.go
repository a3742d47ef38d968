package lsp

import (
	"fmt"
	"io"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.lsp.dev/jsonrpc2"
)

func TestLifeCycle(t *testing.T) {
	e := connect(t)
	assert.Equal(t, jsonrpc2.ServerNotInitialized, e.ask("textDocument/hover", object{}).Error.Code)
	e.call("initialize", object{"capabilities": object{"workspace": object{"didChangeWatchedFiles": object{"dynamicRegistration": true}}}}, nil)
	e.notify("initialized", object{})
	assert.Equal(t, "client/registerCapability", e.receive().Method)
	e.write(jsonrpc2.NewResponse(jsonrpc2.NewStringID("watch"), []byte("null"), nil))
	assert.Equal(t, jsonrpc2.InvalidRequest, e.ask("initialize", object{}).Error.Code)
	assert.JSONEq(t, "null", string(e.ask("shutdown", nil).Result))
	assert.Equal(t, jsonrpc2.InvalidRequest, e.ask("textDocument/hover", object{}).Error.Code)
	e.notify("exit", nil)
	assert.NoError(t, <-e.ended)
}

func TestLeavingWithoutShutdownIsAnError(t *testing.T) {
	for want, exitError := range map[string]func(*editor){
		"left without asking for a shutdown": func(e *editor) { e.notify("exit", nil) },
		"without asking for a shutdown":      func(e *editor) { _ = e.input.Close() },
		"not the language server protocol":   func(e *editor) { _, _ = io.WriteString(e.input, "hello\r\n\r\n") },
	} {
		e := start(t)
		exitError(e)
		assert.ErrorContains(t, <-e.ended, want)
	}
}

func TestSurvivesBadRequests(t *testing.T) {
	e := start(t, func(s *server) { s.handlers["faulty"] = func([]byte) (any, error) { panic("a bug") } })
	for body, want := range map[string]jsonrpc2.Code{
		`{"jsonrpc": "2.0", "id": 1, "meth`: jsonrpc2.ParseError,
		`[]`:                                jsonrpc2.InvalidRequest,
		`{"id": 1, "method": "shutdown"}`:   jsonrpc2.InvalidRequest,

		`{"jsonrpc": "2.0", "id": 1, "method": "textDocument/rename"}`:                                         jsonrpc2.MethodNotFound,
		`{"jsonrpc": "2.0", "id": 1, "method": "textDocument/hover"}`:                                          jsonrpc2.InvalidParams,
		`{"jsonrpc": "2.0", "id": 1, "method": "textDocument/hover", "params": {"position": {"line": "one"}}}`: jsonrpc2.InvalidParams,
		`{"jsonrpc": "2.0", "id": 1, "method": "faulty"}`:                                                      jsonrpc2.InternalError,
	} {
		_, err := fmt.Fprintf(e.input, "Content-Length: %d\r\n\r\n%s", len(body), body)
		require.NoError(t, err)
		m := e.response()
		require.NotNil(t, m.Error, body)
		assert.Equal(t, want, m.Error.Code, body)
	}
	e.notify("$/cancelRequest", object{"id": 1})
	e.notify("textDocument/didOpen", object{"textDocument": 5})
	e.set("p.plan.hcl", header)
	for _, name := range []string{"p.plan.hcl", "never-opened.plan.hcl"} {
		for _, method := range []string{"hover", "completion", "definition", "documentSymbol", "formatting"} {
			e.call("textDocument/"+method, object{"textDocument": e.id(name), "position": position{900, 900}}, nil)
		}
	}
	assert.Empty(t, e.check("p.plan.hcl", header))
	require.Len(t, e.notes, 1)
	assert.Contains(t, e.notes[0], "textDocument/didOpen")
}

func TestStopsWhenAPlanHoldsTooMuchMemory(t *testing.T) {
	e := start(t, func(s *server) { s.checker.heapLimit = 0 })
	runtime.GC() // the live heap is known only after one
	e.check("p.plan.hcl", header)
	assert.Equal(t, "window/showMessage", e.receive().Method)
	assert.ErrorContains(t, <-e.ended, "too much memory")
}
