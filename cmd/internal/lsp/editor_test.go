package lsp

import (
	"encoding/json"
	"io"
	"net/url"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/stretchr/testify/require"
	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/uri"

	"dzplan/test/testenv"
)

// An editor talks to a server in this process. It has its own plain types and
// its own way of counting, so that it checks the server's.
type editor struct {
	*testing.T
	dir    string
	input  *io.PipeWriter
	stream jsonrpc2.Stream
	inbox  chan message
	ended  chan error

	texts     map[string]string
	versions  map[string]int
	published map[string]published // by file name
	notes     []string             // what the server has logged or shown
}

type object = map[string]any

type message struct {
	ID     json.RawMessage
	Method string
	Params json.RawMessage
	Result json.RawMessage
	Error  *struct {
		Code    jsonrpc2.Code
		Message string
	}
}

type position struct {
	Line      int `json:"line"`
	Character int `json:"character"`
}

type span struct{ Start, End position }

type location struct {
	URI   string
	Range span
}

type edit struct {
	Range   span
	NewText string
}

type published struct {
	URI         string
	Version     int
	Diagnostics []diagnostic
}

type diagnostic struct {
	Range              span
	Severity           int
	Code, Message      string
	RelatedInformation []struct{ Location location }
}

// connect starts a server in a directory with an awkward name, without initializing it.
func connect(t *testing.T, adjust ...func(*server)) *editor {
	serverIn, input := io.Pipe()
	output, serverOut := io.Pipe()
	e := &editor{
		T: t, dir: filepath.Join(realPath(t.TempDir()), "mes plans d'été #1"), input: input,
		stream: jsonrpc2.NewHeaderStream(pipes{output, input}), inbox: make(chan message, 1000), ended: make(chan error, 1),
		texts: map[string]string{}, versions: map[string]int{}, published: map[string]published{},
	}
	s := newServer(serverIn, serverOut)
	for _, f := range adjust {
		f(s)
	}
	go func() {
		e.ended <- s.serve(t.Context())
		_ = serverOut.Close()
	}()
	go func() {
		defer close(e.inbox)
		for {
			raw, _, err := e.stream.Read(t.Context())
			var m message
			if err != nil || json.Unmarshal(jsonrpc2.AppendMessage(nil, raw), &m) != nil {
				return
			}
			e.inbox <- m
		}
	}()
	t.Cleanup(func() { _, _ = input.Close(), output.Close() })
	return e
}

func start(t *testing.T, adjust ...func(*server)) *editor {
	e := connect(t, adjust...)
	e.call("initialize", object{"capabilities": object{"textDocument": object{"completion": object{"completionItem": object{"snippetSupport": true}}}}}, nil)
	e.notify("initialized", object{})
	return e
}

func (e *editor) write(m jsonrpc2.Message) {
	_, err := e.stream.Write(e.Context(), m)
	require.NoError(e, err)
}

func (e *editor) encode(params any) []byte {
	encoded, err := json.Marshal(params)
	require.NoError(e, err)
	return encoded
}

func (e *editor) notify(method string, params any) {
	e.write(jsonrpc2.NewNotification(method, e.encode(params)))
}

func (e *editor) receive() message {
	var m message
	select {
	case next, ok := <-e.inbox:
		require.True(e, ok, "the server has stopped")
		m = next
	case <-time.After(time.Minute):
		require.FailNow(e, "the server says nothing", "%v", e.notes)
	}
	switch m.Method {
	case "textDocument/publishDiagnostics":
		var p published
		require.NoError(e, json.Unmarshal(m.Params, &p))
		require.NotNil(e, p.Diagnostics)
		e.published[e.nameOf(p.URI)] = p
	case "window/logMessage", "window/showMessage":
		e.notes = append(e.notes, string(m.Params))
	}
	return m
}

func (e *editor) response() message {
	for {
		if m := e.receive(); m.Method == "" {
			return m
		}
	}
}

func (e *editor) ask(method string, params any) message {
	e.write(jsonrpc2.NewCall(jsonrpc2.NewNumberID(1), method, e.encode(params)))
	return e.response()
}

func (e *editor) call(method string, params, result any) {
	m := e.ask(method, params)
	require.Nil(e, m.Error)
	if result != nil {
		require.NoError(e, json.Unmarshal(m.Result, result))
	}
}

func (e *editor) id(name string) object {
	return object{"uri": (&url.URL{Scheme: "file", Path: filepath.Join(e.dir, name)}).String(), "version": e.versions[name]}
}

func (e *editor) nameOf(address string) string {
	return strings.TrimPrefix(uri.MustParse(address).FsPath(), e.dir+"/")
}

func (e *editor) save(name, text string) {
	testenv.WriteFile(e, filepath.Join(e.dir, name), text)
}

// set opens or changes a file. It returns the parameters of a request at the ‸ in text, if there is one.
func (e *editor) set(name, text string) object {
	before, after, _ := strings.Cut(text, "‸")
	_, open := e.texts[name]
	e.texts[name] = before + after
	e.versions[name]++
	if id := e.id(name); open {
		e.notify("textDocument/didChange", object{"textDocument": id, "contentChanges": []object{{"text": before + after}}})
	} else {
		id["text"], id["languageId"] = before+after, "hcl"
		e.notify("textDocument/didOpen", object{"textDocument": id})
	}
	lines := strings.Split(before, "\n")
	return object{"textDocument": e.id(name), "position": position{len(lines) - 1, len(utf16.Encode([]rune(lines[len(lines)-1])))}}
}

func (e *editor) close(name string) {
	delete(e.texts, name)
	e.notify("textDocument/didClose", object{"textDocument": e.id(name)})
}

// check sets a file's text and returns its diagnostics.
func (e *editor) check(name, text string) []diagnostic {
	e.set(name, text)
	for e.published[name].Version != e.versions[name] {
		e.receive()
	}
	return e.published[name].Diagnostics
}

// next waits for a file's diagnostics to be published again after an action.
func (e *editor) next(name string, action func()) []diagnostic {
	delete(e.published, name)
	action()
	for e.published[name].URI == "" {
		e.receive()
	}
	return e.published[name].Diagnostics
}

func offsetIn(text string, p position) int {
	lines := strings.SplitAfter(text, "\n")
	return len(strings.Join(lines[:p.Line], "")) + len(string(utf16.Decode(utf16.Encode([]rune(lines[p.Line]))[:p.Character])))
}

func (s span) in(text string) string { return text[offsetIn(text, s.Start):offsetIn(text, s.End)] }

func (ed edit) applyTo(text string) string {
	return text[:offsetIn(text, ed.Range.Start)] + ed.NewText + text[offsetIn(text, ed.Range.End):]
}
