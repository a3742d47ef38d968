package drivers

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/uuid"

	"dzplan/runtime/backend"
	"dzplan/runtime/internal/fsutil"
)

// claudeSessionFile is the stored conversation: Claude Code's transcript, without the
// running total of its cost. A call that resumes it therefore reports only its own
// usage, and only that counts against --max-budget-usd. The number is the format's version.
const claudeSessionFile = "claude-1.jsonl"

// A claudeSession is the transcript that one call writes.
type claudeSession struct {
	id       string
	to       string // backend.Session.To
	resumed  string // the copy that the CLI appends to, or "" for a new conversation
	messages int    // from the user, before this call
	projects string // where the CLI keeps a new conversation
}

type claudeEntry struct {
	Type      string `json:"type"`
	SessionID string `json:"sessionId"`
}

// openSession adds the flags that start or continue a conversation.
func (c *claudeCall) openSession() (*claudeSession, *backend.Fault) {
	s := &claudeSession{
		id:       uuid.NewString(),
		to:       c.req.Session.To,
		projects: filepath.Join(inDir(c.req.Dir, claudeConfigDir(callEnv(c.req, c.env))), "projects"),
	}
	if s.to == "" {
		c.add("--no-session-persistence")
	}
	if c.req.Session.From == "" {
		if s.to != "" {
			c.add("--session-id", s.id)
		}
		return s, nil
	}

	stored, err := os.ReadFile(filepath.Join(c.req.Session.From, claudeSessionFile))
	if err != nil {
		return nil, faultf(backend.SessionLost, "cannot read Claude Code's conversation: %v", err)
	}
	var transcript []byte
	transcript, s.messages = filterClaudeTranscript(stored, s.id)
	if s.messages == 0 {
		return nil, faultf(backend.SessionLost, "Claude Code's stored conversation has no messages")
	}
	// Given a file, the CLI appends to the one beside it that is named for the session's id.
	s.resumed = filepath.Join(c.dir, s.id+".jsonl")
	if err := os.WriteFile(s.resumed, transcript, 0o600); err != nil {
		return nil, failedReply(err).Fault
	}
	// With a snapshot, it would keep the first call's system prompt.
	c.add("--resume", s.resumed, "--system-prompt-snapshot", "off", "--allow-account-switch")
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
	if s.to == "" {
		return nil
	}
	var transcript []byte
	var err error
	if s.resumed != "" {
		transcript, err = os.ReadFile(s.resumed)
	}
	projects, _ := os.ReadDir(s.projects) // there may be none
	for _, project := range projects {
		dir := filepath.Join(s.projects, project.Name())
		path := filepath.Join(dir, s.id)
		if !fsutil.Exists(path) && !fsutil.Exists(path+".jsonl") {
			continue
		}
		if s.resumed == "" {
			transcript, err = os.ReadFile(path + ".jsonl")
		}
		_ = os.Remove(path + ".jsonl")
		_ = os.RemoveAll(path) // subagents' transcripts and long results of tools
		_ = os.Remove(dir)     // fails unless it is empty
	}
	kept, messages := filterClaudeTranscript(transcript, s.id)
	if err != nil || messages == s.messages {
		return err
	}
	return os.WriteFile(filepath.Join(s.to, claudeSessionFile), kept, 0o600)
}
