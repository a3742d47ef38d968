package lsp

import (
	"context"
	"fmt"
	"io"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"

	"dzplan/internal/safetext"
)

// A client sends messages to the editor. It is safe for concurrent use.
type client struct{ stream jsonrpc2.Stream }

func (c client) send(m jsonrpc2.Message) {
	_, _ = c.stream.Write(context.Background(), m) // an editor that has gone also ends the input
}

func (c client) notify(method string, params any) {
	encoded, err := protocol.Marshal(params)
	if err != nil {
		c.log("%s: %v", method, err)
		return
	}
	c.send(jsonrpc2.NewNotification(method, encoded))
}

func (c client) log(format string, args ...any) {
	message := safetext.Block(fmt.Sprintf(format, args...))
	c.notify(protocol.MethodWindowLogMessage, &protocol.LogMessageParams{
		Type: protocol.MessageTypeError, Message: message,
	})
}

// pipes joins a reader and a writer into a connection. The caller closes them.
type pipes struct {
	io.Reader
	io.Writer
}

func (pipes) Close() error { return nil }
