package drivers

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	"dzplan/runtime/backend"
)

const storedSessionVersion = 1

// A storedSession is a conversation of Copilot CLI, Qwen Code, pi or an ACP agent.
// It is kept as session.json, and the CLI's own record as messages.jsonl.
type storedSession struct {
	Version  int           `json:"version"`
	Protocol string        `json:"protocol"`
	ID       string        `json:"id,omitempty"`
	Usage    backend.Usage `json:"usage,omitzero"`  // so far, for a CLI that reports the sum
	Claim    string        `json:"claim,omitempty"` // see acpClaims

	messages []byte
}

// loadStoredSession reads the conversation that a call continues. It is zero for a new one.
func loadStoredSession(req backend.Request) (storedSession, *backend.Fault) {
	var s storedSession
	from := req.Session.From
	if from == "" {
		return s, nil
	}
	data, err := os.ReadFile(filepath.Join(from, "session.json"))
	if err == nil {
		err = json.Unmarshal(data, &s)
	}
	if err == nil && (s.Version != storedSessionVersion || s.Protocol != req.Backend.Protocol) {
		err = errors.New("it is in another format")
	}
	if err == nil {
		s.messages, err = os.ReadFile(filepath.Join(from, "messages.jsonl"))
	}
	for line := range bytes.Lines(s.messages) {
		if !json.Valid(line) { // a CLI would skip it without a word
			err = errors.New("one of its messages is damaged")
		}
	}
	if err != nil {
		return s, faultf(backend.SessionLost, "cannot read the stored conversation: %v", err)
	}
	return s, nil
}

// saveTo stores the conversation if the run wants it. A failure costs only the conversation, so it is a notice.
func (s storedSession) saveTo(req backend.Request, reply *backend.Reply) {
	if err := s.write(req.Session.To, req.Backend.Protocol); err != nil {
		reply.Notices = append(reply.Notices, "the conversation was not kept: "+err.Error())
	}
}

func (s storedSession) write(to, protocol string) error {
	if to == "" {
		return nil
	}
	s.Version = storedSessionVersion
	s.Protocol = protocol
	header, _ := json.Marshal(s) // plain data

	// A CLI that was stopped may leave half a line.
	whole := s.messages[:bytes.LastIndexByte(s.messages, '\n')+1]
	if err := writePrivate(filepath.Join(to, "messages.jsonl"), whole); err != nil {
		return err
	}
	return writePrivate(filepath.Join(to, "session.json"), header)
}

// keepSession stores the record that the CLI has left in a file, unless the prompt never got there.
func (c *headlessCall) keepSession(s storedSession, file string, reply *backend.Reply) {
	data, err := os.ReadFile(file)
	if err == nil && c.began {
		s.messages = data
		s.saveTo(c.req, reply)
	}
}
