package drivers

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/uuid"

	"dzplan/runtime/backend"
	"dzplan/runtime/internal/fsutil"
	"dzplan/runtime/internal/sandbox"
)

// claudeSessionFile is the stored conversation: Claude Code's transcript, without the
// running total of its cost. A call that resumes it therefore reports only its own
// usage, and only that counts against --max-budget-usd. The number is the format's version.
const claudeSessionFile = "claude-1.jsonl"

// A claudeSession is the transcript that one call writes.
type claudeSession struct {
	ID       string `json:"id"`
	To       string `json:"to,omitempty"`       // backend.Session.To
	Resumed  string `json:"resumed,omitempty"`  // the copy that the CLI appends to, or "" for a new conversation
	Messages int    `json:"messages,omitempty"` // from the user, before this call
	Projects string `json:"projects"`           // where the CLI keeps a new conversation
}

type claudeEntry struct {
	Type      string `json:"type"`
	SessionID string `json:"sessionId"`
}

// openSession adds the flags that start or continue a conversation.
func (c *claudeCall) openSession(ctx context.Context) (*claudeSession, *backend.Fault) {
	s := &claudeSession{
		ID:       uuid.NewString(),
		To:       c.req.Session.To,
		Projects: sandbox.HostPath(ctx, filepath.Join(fsutil.InDir(c.req.Dir, claudeConfigDir(callEnv(c.req, c.env))), "projects")),
	}
	if s.To == "" {
		c.add("--no-session-persistence")
	}
	if c.req.Session.From == "" {
		if s.To != "" {
			c.add("--session-id", s.ID)
		}
		return s, nil
	}

	stored, err := os.ReadFile(filepath.Join(c.req.Session.From, claudeSessionFile))
	if err != nil {
		return nil, faultf(backend.SessionLost, "cannot read Claude Code's conversation: %v", err)
	}
	var transcript []byte
	transcript, s.Messages = filterClaudeTranscript(stored, s.ID)
	if s.Messages == 0 {
		return nil, faultf(backend.SessionLost, "Claude Code's stored conversation has no messages")
	}
	// Given a file, the CLI appends to the one beside it that is named for the session's id.
	s.Resumed = filepath.Join(c.dir, s.ID+".jsonl")
	if err := os.WriteFile(s.Resumed, transcript, 0o600); err != nil {
		return nil, failedReply(err).Fault
	}
	// With a snapshot, it would keep the first call's system prompt.
	c.add("--resume", s.Resumed, "--system-prompt-snapshot", "off", "--allow-account-switch")
	return s, nil
}

// filterClaudeTranscript gives a transcript a session id, and counts the user's messages.
// It drops the cost so far, copies of requests, and a line that was cut off.
func filterClaudeTranscript(transcript []byte, id string) (kept []byte, messages int) {
	for line := range bytes.Lines(transcript) {
		var entry claudeEntry
		if json.Unmarshal(line, &entry) != nil || entry.Type == "cost-state" ||
			strings.HasPrefix(entry.Type, "api-request") {
			continue
		}
		if entry.Type == "user" {
			messages++
		}
		if entry.SessionID != "" {
			const member = `"sessionId":"`
			line = bytes.ReplaceAll(line, []byte(member+entry.SessionID+`"`), []byte(member+id+`"`))
		}
		kept = append(kept, bytes.TrimSpace(line)...)
		kept = append(kept, '\n')
	}
	return kept, messages
}

// save moves the transcript to Session.To. It leaves that empty if the CLI never
// recorded the prompt, so that the next attempt sends it again.
func (s *claudeSession) save() error {
	if s.To == "" {
		return nil
	}
	var transcript []byte
	var err error
	if s.Resumed != "" {
		transcript, err = os.ReadFile(s.Resumed)
	}
	projects, _ := os.ReadDir(s.Projects) // there may be none
	for _, project := range projects {
		dir := filepath.Join(s.Projects, project.Name())
		path := filepath.Join(dir, s.ID)
		if !fsutil.Exists(path) && !fsutil.Exists(path+".jsonl") {
			continue
		}
		if s.Resumed == "" {
			transcript, err = os.ReadFile(path + ".jsonl")
		}
		_ = os.Remove(path + ".jsonl")
		_ = os.RemoveAll(path) // subagents' transcripts and long results of tools
		_ = os.Remove(dir)     // fails unless it is empty
	}
	kept, messages := filterClaudeTranscript(transcript, s.ID)
	if err != nil || messages == s.Messages {
		return err
	}
	return os.WriteFile(filepath.Join(s.To, claudeSessionFile), kept, 0o600)
}
