package drivers

import (
	"context"
	"sync"
)

// An Inbox passes a person's texts to a call while it runs.
type Inbox struct {
	decided chan struct{} // closed once it is known whether the call takes any
	decide  func()

	mu    sync.Mutex
	send  func(text string) bool // nil if no program takes them
	taken []string
}

type inboxKey struct{}

// WithInbox returns a context whose call takes texts from the inbox, if its driver can.
// Close the inbox when the call has ended.
func WithInbox(ctx context.Context) (context.Context, *Inbox) {
	b := &Inbox{decided: make(chan struct{})}
	b.decide = sync.OnceFunc(func() { close(b.decided) })
	return context.WithValue(ctx, inboxKey{}, b), b
}

func inboxOf(ctx context.Context) *Inbox {
	b, _ := ctx.Value(inboxKey{}).(*Inbox)
	return b
}

// Deliver reports whether the call took the text. It waits for a call that is still being prepared.
func (b *Inbox) Deliver(ctx context.Context, text string) bool {
	select {
	case <-b.decided:
	case <-ctx.Done():
		return false
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.send == nil || !b.send(text) {
		return false
	}
	b.taken = append(b.taken, text)
	return true
}

// Close refuses all further texts.
func (b *Inbox) Close() { b.open(nil) }

// open passes texts to send from now on. A call that starts its program a second time
// passes on again what the first one took.
func (b *Inbox) open(send func(text string) bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.send = send
	for _, text := range b.taken {
		if send != nil {
			send(text)
		}
	}
	b.decide()
}
