// Package lsp is dzplan's language server.
//
// One goroutine reads messages and answers each request from the text as it
// stands. Another checks the open files and publishes diagnostics, so a slow plan
// does not hold up typing. They share only immutable [workspace] values.
//
// What the server knows of the language comes from the compiler and from the
// tables in stdlib. It starts no program but itself, and opens no connection.
package lsp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"

	"dzplan/cmd/internal/cli"
)

type server struct {
	client
	handlers map[string]handler
	checker  *checker
	files    workspace
	cueWait  time.Duration // after this, a request is answered without the CUE plans that the file calls

	initialized, shutDown bool
	snippets, watches     bool // what the editor can do
}

// A handler answers a request, or acts on a notification and returns nil.
type handler func(params []byte) (result any, err error)

// Serve speaks the protocol until the editor leaves. It returns nil if the
// editor asked for a shutdown first.
func Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	return newServer(in, out).serve(ctx)
}

func newServer(in io.Reader, out io.Writer) *server {
	s := &server{client: client{jsonrpc2.NewHeaderStream(pipes{in, out})}, cueWait: 2 * time.Second}
	s.checker = newChecker(s.client)
	s.handlers = map[string]handler{
		protocol.MethodInitialize:                     request(s.initialize),
		protocol.MethodInitialized:                    s.watchFiles,
		protocol.MethodShutdown:                       s.shutdown,
		protocol.MethodTextDocumentDidOpen:            notification(s.didOpen),
		protocol.MethodTextDocumentDidChange:          notification(s.didChange),
		protocol.MethodTextDocumentDidClose:           notification(s.didClose),
		protocol.MethodTextDocumentDidSave:            s.diskChanged,
		protocol.MethodWorkspaceDidChangeWatchedFiles: s.diskChanged,
		protocol.MethodTextDocumentCompletion:         request(s.completion),
		protocol.MethodTextDocumentHover:              request(s.hover),
		protocol.MethodTextDocumentDefinition:         request(s.definition),
		protocol.MethodTextDocumentDocumentSymbol:     request(s.documentSymbols),
		protocol.MethodTextDocumentFormatting:         request(s.format),
	}
	return s
}

// serve does not wait for the goroutine that is left, since neither a read nor CUE can be interrupted.
func (s *server) serve(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	ended := make(chan error, 2)
	go func() { ended <- s.read(ctx) }()
	go func() { ended <- s.checker.run(ctx) }()
	return <-ended
}

func (s *server) read(ctx context.Context) error {
	for {
		message, _, err := s.stream.Read(ctx)
		if _, malformed := errors.AsType[*jsonrpc2.Error](err); malformed {
			s.send(jsonrpc2.NewResponse(jsonrpc2.ID{}, nil, err))
			continue
		}
		switch {
		case errors.Is(err, io.EOF):
			return s.exitError()
		case err != nil: // nobody can say where the next message starts
			return fmt.Errorf("standard input is not the language server protocol: %w", err)
		}
		switch m := message.(type) {
		case *jsonrpc2.Call:
			result, err := s.handle(m.Method(), m.Params())
			s.send(jsonrpc2.NewResponse(m.ID(), result, err))
		case *jsonrpc2.Notification:
			if m.Method() == protocol.MethodExit {
				return s.exitError()
			}
			if _, err := s.handle(m.Method(), m.Params()); err != nil && s.handlers[m.Method()] != nil {
				s.log("%s: %v", m.Method(), err)
			}
		}
	}
}

func (s *server) exitError() error {
	if !s.shutDown {
		return errors.New("the editor left without asking for a shutdown")
	}
	return nil
}

func (s *server) handle(method string, params []byte) (encoded []byte, err error) {
	first := method == protocol.MethodInitialize
	switch {
	case s.shutDown:
		return nil, jsonrpc2.NewError(jsonrpc2.InvalidRequest, "the server has shut down")
	case !s.initialized && !first:
		return nil, jsonrpc2.NewError(jsonrpc2.ServerNotInitialized, "initialize must come first")
	case s.initialized && first:
		return nil, jsonrpc2.NewError(jsonrpc2.InvalidRequest, "the server is already initialized")
	case s.handlers[method] == nil:
		return nil, jsonrpc2.Errorf(jsonrpc2.MethodNotFound, "there is no method %q", method)
	}
	err = cli.Guard(func() error {
		result, err := s.handlers[method](params)
		if err == nil {
			encoded, err = protocol.Marshal(result)
		}
		return err
	})
	if _, coded := errors.AsType[*jsonrpc2.Error](err); err != nil && !coded {
		err = jsonrpc2.NewError(jsonrpc2.InternalError, err.Error())
	}
	return encoded, err
}

func request[P, R any](answer func(*P) R) handler {
	return func(encoded []byte) (any, error) {
		var params P
		if err := protocol.Unmarshal(encoded, &params); err != nil {
			return nil, jsonrpc2.NewError(jsonrpc2.InvalidParams, err.Error())
		}
		return answer(&params), nil
	}
}

func notification[P any](act func(*P)) handler {
	return request(func(params *P) any {
		act(params)
		return nil
	})
}

// initializeParams holds the little that the server needs, so that an editor's
// oddities elsewhere in its capabilities cannot keep it from starting.
type initializeParams struct {
	Capabilities struct {
		TextDocument struct {
			Completion struct {
				CompletionItem struct {
					SnippetSupport bool `json:"snippetSupport"`
				} `json:"completionItem"`
			} `json:"completion"`
		} `json:"textDocument"`
		Workspace struct {
			DidChangeWatchedFiles struct {
				DynamicRegistration bool `json:"dynamicRegistration"`
			} `json:"didChangeWatchedFiles"`
		} `json:"workspace"`
	} `json:"capabilities"`
}

func (s *server) initialize(p *initializeParams) *protocol.InitializeResult {
	s.initialized = true
	s.snippets = p.Capabilities.TextDocument.Completion.CompletionItem.SnippetSupport
	s.watches = p.Capabilities.Workspace.DidChangeWatchedFiles.DynamicRegistration
	yes := protocol.Boolean(true)
	return &protocol.InitializeResult{
		ServerInfo: protocol.ServerInfo{Name: "dzplan", Version: protocol.NewOptional(cli.Version())},
		Capabilities: protocol.ServerCapabilities{
			PositionEncoding: protocol.PositionEncodingKindUTF16,
			TextDocumentSync: &protocol.TextDocumentSyncOptions{
				OpenClose: new(true), Change: new(protocol.TextDocumentSyncKindFull), Save: yes,
			},
			CompletionProvider:         &protocol.CompletionOptions{TriggerCharacters: []string{".", `"`, ":", "/"}},
			HoverProvider:              yes,
			DefinitionProvider:         yes,
			DocumentSymbolProvider:     yes,
			DocumentFormattingProvider: yes,
		},
	}
}

// watchFiles asks to hear of plans that change outside the editor, as in a git checkout.
func (s *server) watchFiles([]byte) (any, error) {
	if s.watches {
		const registration = `{"registrations": [{"id": "plans", "method": "workspace/didChangeWatchedFiles",
			"registerOptions": {"watchers": [{"globPattern": "**/*.{hcl,cue}"}]}}]}`
		s.send(jsonrpc2.NewCall(jsonrpc2.NewStringID("watch"), protocol.MethodClientRegisterCapability,
			[]byte(registration)))
	}
	return nil, nil
}

func (s *server) shutdown([]byte) (any, error) {
	s.shutDown = true
	return nil, nil
}
