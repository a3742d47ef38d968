package perform

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"dzplan/internal/atomicfile"
	"dzplan/internal/vendors"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/prompt"
)

const (
	conversationLog    = "session"
	conversationSchema = "dzplan-session/1"

	maxConversation = 1 << 30   // bytes of its JSON
	maxSavedFiles   = 128 << 20 // bytes of a driver's files, before JSON's escapes
)

// A conversation is what a call leaves for the next. Its JSON is a stored format.
type conversation struct {
	Schema  string            `json:"schema"`
	Backend string            `json:"backend"`
	Turns   []prompt.Turn     `json:"turns,omitempty"` // those that gave a reply
	Files   map[string]string `json:"files,omitempty"` // the driver's own, by path; see backend.Session
}

// readConversation returns an empty conversation for a file that is gone or cannot be understood.
func readConversation(path string) (c conversation) {
	if !readJSON(path, maxConversation, &c) || c.Schema != conversationSchema {
		return conversation{}
	}
	return c
}

// readJSON reports whether a file has at most limit bytes, and starts with a value.
func readJSON[T any](path string, limit int64, into *T) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	if info, err := f.Stat(); err != nil || info.Size() > limit {
		return false
	}
	return json.NewDecoder(io.LimitReader(f, limit)).Decode(into) == nil
}

// A continuation is how one call goes on from earlier ones.
type continuation struct {
	h       *handler
	inputs  *callInputs
	call    *effect.Call // as the prompt describes it
	native  bool         // the driver keeps conversations
	earlier conversation
	from    map[string]string // the files that the driver is given
	notices []string
}

// continueFrom decides how a call gets its conversation. It returns the call as the prompt should describe it.
func (h *handler) continueFrom(c *effect.Call, b, protocol string, inputs *callInputs) (*continuation, *effect.Call) {
	k := &continuation{h: h, inputs: inputs, call: c, native: h.cfg.Mock == nil && vendors.Supports(protocol, vendors.Sessions)}
	if c.Earlier != "" && !c.ContextFull {
		k.earlier = readConversation(c.Earlier)
	}
	usable := func(from conversation) bool { return k.native && from.Backend == b && len(from.Files) > 0 }
	if c.Unfinished != "" {
		if unfinished := readConversation(c.Unfinished); usable(unfinished) {
			k.from = unfinished.Files
			return k, c
		}
	}
	switch {
	case c.Earlier == "" || h.cfg.Mock != nil:
	case c.ContextFull:
		k.note("its session filled the model's context, so it starts a new one")
	case usable(k.earlier):
		k.from = k.earlier.Files
	case k.earlier.Schema == "":
		k.note("its session's file is gone, so it starts a new one")
	case k.earlier.Backend != b:
		k.note("its session moves from %s to %s, which gets the earlier prompts and replies as text", k.earlier.Backend, b)
	default:
		k.note("%s cannot continue its session, and gets the earlier prompts and replies as text", b)
	}
	fresh := *c
	fresh.Unfinished = ""
	k.call = &fresh
	return k, &fresh
}

func (k *continuation) note(format string, args ...any) {
	k.notices = append(k.notices, fmt.Sprintf(format, args...))
}

// send makes the call, and makes it again with a transcript if the driver cannot continue the conversation.
func (k *continuation) send(ctx context.Context, req *backend.Request) (reply backend.Reply, err error) {
	message := req.Prompt
	for try := 1; ; try++ {
		req.Prompt = message
		if k.from == nil && len(k.earlier.Turns) > 0 {
			req.Prompt = prompt.WithTranscript(k.earlier.Turns, message)
		}
		req.Session, err = k.directories(try)
		if err == nil && req.Prompt != message {
			err = k.h.writeLog(promptLog, req.Prompt)
		}
		if err != nil {
			return reply, err
		}
		reply, err = k.h.send(ctx, *req, &k.inputs.record)
		if err != nil || k.from == nil || reply.Fault == nil || reply.Fault.Class != backend.SessionLost {
			req.Prompt = message
			reply.Notices = append(reply.Notices, k.notices...)
			return reply, err
		}
		k.from = nil
		if len(k.earlier.Turns) > 0 {
			k.note("%s has lost its session, and gets the earlier prompts and replies as text", req.Backend.Name)
		}
	}
}

// directories are temporary, so that nothing is kept before it is redacted.
func (k *continuation) directories(try int) (s backend.Session, err error) {
	if !k.native {
		return s, nil
	}
	s.To, err = k.inputs.directory(fmt.Sprint("session-", try))
	if err != nil || k.from == nil {
		return s, err
	}
	s.From, err = k.inputs.directory("earlier-session")
	for name, text := range k.from {
		if err == nil && filepath.IsLocal(name) {
			path := filepath.Join(s.From, name)
			err = storageFailed(os.MkdirAll(filepath.Dir(path), 0o700))
			if err == nil {
				err = storageFailed(os.WriteFile(path, []byte(text), 0o600))
			}
		}
	}
	return s, err
}

// store keeps the conversation if a later call may want it, and returns its file.
func (k *continuation) store(req backend.Request, reply backend.Reply) (string, error) {
	mayBeAskedAgain := reply.Fault != nil || req.Output != nil || strings.TrimSpace(reply.Text) == ""
	if !k.call.Session && !mayBeAskedAgain {
		return "", nil
	}
	c := conversation{Schema: conversationSchema, Backend: req.Backend.Name, Files: k.h.savedFiles(req.Session.To)}
	if !k.call.Session && len(c.Files) == 0 {
		return "", nil
	}
	if k.call.Session && reply.Fault == nil {
		task := k.h.sanitize(prompt.Task(k.call, req.Prompt))
		c.Turns = append(slices.Clip(k.earlier.Turns), prompt.Turn{Prompt: task, Reply: reply.Text})
	}
	path := k.h.logPath(conversationLog)
	if err := atomicfile.WriteJSON(path, c); err != nil {
		return "", storageFailed(err)
	}
	return path, nil
}

// savedFiles returns, redacted, what a driver saved. It returns none if that is too large, or cannot all be read.
func (p *Performer) savedFiles(dir string) map[string]string {
	if dir == "" {
		return nil
	}
	files := map[string]string{}
	saved := os.DirFS(dir)
	var size int64
	err := fs.WalkDir(saved, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		size += info.Size()
		if size > maxSavedFiles {
			return syscall.EFBIG
		}
		data, err := fs.ReadFile(saved, name)
		files[name] = p.sanitize(string(data))
		return err
	})
	if err != nil {
		return nil
	}
	return files
}
