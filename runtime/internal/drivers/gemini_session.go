package drivers

// Gemini CLI records a conversation in one file of JSON lines: a header, then messages.
// --session-file continues a copy of such a file, in any directory.

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"dzplan/runtime/backend"
)

// geminiSessionFormat names the file in a stored conversation, and so gives its version.
const geminiSessionFormat = "gemini-1.jsonl"

// prepareGeminiSession writes the file that a call starts from, and returns its path, or "" if it needs none.
// Images go in as a last message, which the CLI joins with the prompt. It has no other way to attach one.
func prepareGeminiSession(home string, req backend.Request) (string, *backend.Fault) {
	if req.Session.From == "" && len(req.Images) == 0 {
		return "", nil
	}
	data := []byte(`{"sessionId":"new","projectHash":"new"}` + "\n")
	if req.Session.From != "" {
		var err error
		data, err = os.ReadFile(filepath.Join(req.Session.From, geminiSessionFormat))
		if err != nil {
			return "", faultf(backend.SessionLost, "cannot read the stored conversation: %v", err)
		}
		data = data[:bytes.LastIndexByte(data, '\n')+1] // a crash may have left half a line
	}
	var parts []any
	for _, image := range req.Images {
		content, err := os.ReadFile(image.Path)
		if err != nil {
			return "", faultf(backend.Rejected, "cannot attach an image: %v", err)
		}
		parts = append(parts,
			map[string]any{"text": "Image " + filepath.Base(image.Path) + ":"},
			map[string]any{"inlineData": map[string]any{"mimeType": image.MediaType, "data": content}})
	}
	if parts != nil {
		message, _ := json.Marshal(map[string]any{"id": rand.Text(), "type": "user", "content": parts}) // these always encode
		data = append(append(data, message...), '\n')
	}
	path := filepath.Join(home, "session.jsonl")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		return "", failedReply(err).Fault
	}
	return path, nil
}

// saveGeminiSession stores the conversation as a call left it, or as it was if the CLI recorded nothing.
func saveGeminiSession(home string, session backend.Session) error {
	if session.To == "" {
		return nil
	}
	var source string
	if session.From != "" {
		source = filepath.Join(session.From, geminiSessionFormat)
	}
	chats, _ := fs.Glob(os.DirFS(home), ".gemini/tmp/*/chats/session-*.jsonl") // the pattern is valid
	var latest time.Time
	for _, chat := range chats {
		path := filepath.Join(home, chat)
		if info, err := os.Stat(path); err == nil && !info.ModTime().Before(latest) {
			latest = info.ModTime()
			source = path
		}
	}
	if source == "" {
		return nil
	}
	data, err := os.ReadFile(source)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(session.To, geminiSessionFormat), data, 0o600)
}
