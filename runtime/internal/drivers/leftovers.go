package drivers

// A driver saves its conversation and removes its private files when a call ends.
// If dzplan is killed first, a later process does that from the call's Leftovers.

import (
	"context"
	"os"
	"path/filepath"

	"dzplan/runtime/backend"
)

// Leftovers are what a call in progress has outside the workspace. They are paths and
// ids, with no secret. Their JSON is part of a stored format.
type Leftovers struct {
	Protocol string          `json:"protocol"`
	Session  backend.Session `json:"session"`
	Dirs     []string        `json:"dirs,omitempty"` // private to the call

	Mirror     *mirrorLogins  `json:"mirror,omitempty"`
	Claude     *claudeSession `json:"claude,omitempty"`
	GeminiHome string         `json:"gemini_home,omitempty"`

	// These are for a storedSession.
	Header     *storedSession `json:"header,omitempty"`
	Messages   string         `json:"messages,omitempty"`    // the CLI's record
	MessagesIn string         `json:"messages_in,omitempty"` // or its directory, if the CLI names it
	Claims     acpClaims      `json:"claims,omitempty"`      // for an ACP agent that cannot fork
}

// mirrorLogins are the arguments of [saveLogins].
type mirrorLogins struct {
	UserDir string   `json:"user_dir"`
	Dir     string   `json:"dir"`
	Names   []string `json:"names"`
}

type leftoversKey struct{}

// WithLeftovers returns a context whose calls report their Leftovers, each time they change.
func WithLeftovers(ctx context.Context, record func(Leftovers)) context.Context {
	return context.WithValue(ctx, leftoversKey{}, record)
}

func recordLeftovers(ctx context.Context, req backend.Request, l Leftovers) {
	if record, ok := ctx.Value(leftoversKey{}).(func(Leftovers)); ok {
		l.Protocol = req.Backend.Protocol
		l.Session = req.Session
		record(l)
	}
}

// Collect ends a killed call as its driver would have: it moves the conversation to
// Session.To, and removes the rest. The call's processes must have ended.
// It ignores errors, since the next call can do without the conversation.
func (l Leftovers) Collect() {
	if m := l.Mirror; m != nil {
		saveLogins(m.UserDir, m.Dir, m.Names...)
	}
	switch {
	case l.Claude != nil:
		_ = l.Claude.save()
	case l.GeminiHome != "":
		_ = saveGeminiSession(l.GeminiHome, l.Session)
	case l.Header != nil:
		l.saveStoredSession()
	}
	for _, dir := range l.Dirs {
		_ = os.RemoveAll(dir)
	}
}

func (l Leftovers) saveStoredSession() {
	s := *l.Header
	if l.Claims != "" {
		s.Claim = l.Claims.issue()
	}
	if l.Messages != "" || l.MessagesIn != "" {
		record := l.Messages
		if record == "" {
			record = onlyRecordIn(l.MessagesIn)
		}
		s.messages, _ = os.ReadFile(record)
		if len(s.messages) == 0 {
			return
		}
	}
	_ = s.write(l.Session.To, l.Protocol)
}

// onlyRecordIn returns the file of JSON lines in a directory, or "" unless there is exactly one.
func onlyRecordIn(dir string) (path string) {
	entries, _ := os.ReadDir(dir) // the CLI may not have made it
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".jsonl" {
			continue
		}
		if path != "" {
			return ""
		}
		path = filepath.Join(dir, entry.Name())
	}
	return path
}
