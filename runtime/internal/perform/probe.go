package perform

import (
	"context"
	"io"
	"os"

	"dzplan/compiler/ir"
	"dzplan/runtime/backend"
)

const probePrompt = "Reply with the one word OK. Use no tools."

// Probe makes one small read-only call of a backend, outside any run. It needs
// no RunDir, and keeps nothing.
func Probe(ctx context.Context, cfg Config, b *ir.Backend) backend.Reply {
	driver := cfg.driver(b)
	if driver == nil {
		return backend.Reply{Fault: &backend.Fault{Class: backend.NotInstalled, Detail: noDriver(b)}}
	}
	scratch, err := os.MkdirTemp("", "dzplan-probe-")
	if err != nil {
		return backend.Reply{Fault: &backend.Fault{Class: backend.Failed, Detail: err.Error()}}
	}
	defer os.RemoveAll(scratch)

	reply := driver.Call(ctx, backend.Request{
		Setup: cfg.setup(b), Stage: "probe", Model: b.Model, Prompt: probePrompt,
		Dir: cfg.Root, Access: backend.ReadOnly, Scratch: scratch,
		Log: io.Discard, ErrLog: io.Discard, Progress: func(string) {},
	})
	if reply.Fault != nil && ctx.Err() != nil {
		reply.Fault = &backend.Fault{Class: backend.Timeout, Detail: "no reply in time"}
	}
	p := Performer{secrets: newKnownSecrets(cfg)}
	return p.sanitizeReply(reply)
}
