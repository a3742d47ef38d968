package drivers

// Codex logs each thread to a rollout, a file of JSON lines from which it can resume.
// A stored conversation is Codex's sessions directory: the rollout of the main
// thread, and one for each subagent. Only rollouts tell the account's limits,
// the tokens of a turn that failed, and what a hook said.

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"dzplan/runtime/backend"
)

// codexSessionFormat names the directory in a stored conversation, and so gives its version.
const codexSessionFormat = "codex-1"

// Tags mark a stage's system prompt, so that a later call can replace it.
const (
	codexSystemOpen  = "<stage_instructions>\n"
	codexSystemClose = "\n</stage_instructions>"
)

func tagCodexSystem(system string) string { return codexSystemOpen + system + codexSystemClose }

// codexRollouts is what the rollouts of one conversation say.
type codexRollouts struct {
	usage backend.Usage // of every thread and turn

	// The rest is about the main thread.
	thread  string
	path    string
	ordinal int64  // of its last line
	system  string // the latest stage's, with its tags

	// And these about its last turn.
	quotas     []backend.Quota
	answer     string // the model's latest message
	beforeHook string // its answer before a Stop hook made it go on
	tools      codexToolCalls
}

type codexRolloutLine struct {
	Type    string `json:"type"`
	Ordinal int64  `json:"ordinal"`
	Payload struct {
		codexToolPayload
		Type    string `json:"type"`
		ID      string `json:"id"`
		Source  string `json:"source"` // an object for a subagent
		Role    string `json:"role"`
		Content []struct {
			Text string `json:"text"`
		} `json:"content"`
		Usage struct {
			Input  int64 `json:"input_tokens"`
			Output int64 `json:"output_tokens"`
		} `json:"usage"`
		Limits struct {
			Primary   *codexLimit `json:"primary"`
			Secondary *codexLimit `json:"secondary"`
		} `json:"rate_limits"`
	} `json:"payload"`
}

type codexLimit struct {
	Percent  float64 `json:"used_percent"`
	Minutes  int     `json:"window_minutes"`
	ResetsAt int64   `json:"resets_at"`
}

func (l codexLimit) quota() backend.Quota {
	names := map[int]string{5 * 60: "five_hour", 7 * 24 * 60: "seven_day"}
	q := backend.Quota{
		Name: cmp.Or(names[l.Minutes], fmt.Sprintf("%d_minute", l.Minutes)),
		Used: min(max(l.Percent/100, 0), 1),
	}
	if l.ResetsAt > 0 {
		q.ResetsAt = time.Unix(l.ResetsAt, 0).UTC()
	}
	return q
}

// readCodexRollouts skips what it cannot read. Its result has no thread if there is no main rollout.
func readCodexRollouts(dir string) (r codexRollouts) {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && strings.HasSuffix(path, ".jsonl") {
			r.readFile(path)
		}
		return nil
	})
	return r
}

func (r *codexRollouts) readFile(path string) {
	file, err := os.Open(path)
	if err != nil {
		return
	}
	defer file.Close()
	_, _ = io.Copy(&lineWriter{handle: func(text []byte) {
		var line codexRolloutLine
		if !decodeEvent(text, &line) {
			return
		}
		switch {
		case line.Type == "token_usage_record":
			r.usage.Input += line.Payload.Usage.Input
			r.usage.Output += line.Payload.Usage.Output
		case line.Type == "session_meta" && line.Payload.Source == "exec" && r.thread == "":
			r.thread = line.Payload.ID
			r.path = path
		}
		if r.path == path {
			r.readMainLine(line)
		}
	}}, file)
}

func (r *codexRollouts) readMainLine(line codexRolloutLine) {
	r.ordinal = max(r.ordinal, line.Ordinal)
	p := line.Payload
	switch p.Type {
	case "task_started":
		r.quotas = nil
		r.answer = ""
		r.beforeHook = ""
		r.tools = codexToolCalls{}
	case "function_call", "function_call_output", "custom_tool_call", "custom_tool_call_output":
		r.tools.add(p.codexToolPayload)
	case "token_count":
		var quotas []backend.Quota
		for _, limit := range []*codexLimit{p.Limits.Primary, p.Limits.Secondary} {
			if limit != nil {
				quotas = append(quotas, limit.quota())
			}
		}
		if quotas != nil {
			r.quotas = quotas
		}
	case "message":
		var joined strings.Builder
		for _, part := range p.Content {
			joined.WriteString(part.Text)
			start := strings.Index(part.Text, codexSystemOpen)
			if p.Role == "developer" && start >= 0 && strings.HasSuffix(part.Text, codexSystemClose) {
				r.system = part.Text[start:]
			}
		}
		switch text := joined.String(); {
		case p.Role == "assistant":
			r.answer = text
		case p.Role == "user" && strings.HasPrefix(text, "<hook_prompt"):
			r.beforeHook = cmp.Or(r.beforeHook, r.answer)
		}
	}
}

// amend completes the reply of the call that took the rollouts from before to r.
func (r codexRollouts) amend(reply backend.Reply, before codexRollouts) backend.Reply {
	total := r.usage
	if total == before.usage && reply.Fault == nil {
		total = reply.Usage // the stream's count, which also includes the earlier calls
	}
	if total != before.usage {
		reply.Usage.Input = max(0, total.Input-before.usage.Input)
		reply.Usage.Output = max(0, total.Output-before.usage.Output)
	}
	if !r.hasTurnSince(before) {
		return reply
	}
	reply.Quotas = r.quotas
	if r.beforeHook != "" && reply.Fault == nil {
		reply.Text = r.beforeHook
		reply.Notices = append(reply.Notices, "a Stop hook made Codex go on after its answer; the reply is that answer")
	}
	return reply
}

func (r codexRollouts) hasTurnSince(before codexRollouts) bool {
	return r.ordinal != before.ordinal || before.thread == ""
}

// imageNotices name the images that Codex did not send byte for byte.
func (r codexRollouts) imageNotices(images []backend.Image) (notices []string) {
	if len(images) == 0 {
		return nil
	}
	rollout, err := os.ReadFile(r.path)
	if err != nil {
		return nil
	}
	for _, image := range images {
		data, err := os.ReadFile(image.Path)
		if err == nil && !bytes.Contains(rollout, base64.StdEncoding.AppendEncode(nil, data)) {
			notices = append(notices, "Codex scaled or converted "+filepath.Base(image.Path)+", as it does with a large image")
		}
	}
	return notices
}

// restoreSession copies a stored conversation, if there is one, to where Codex will continue it.
func (h codexHome) restoreSession(from, system string) (codexRollouts, *backend.Fault) {
	if from == "" {
		return codexRollouts{}, nil
	}
	if !h.isMirror() {
		return codexRollouts{}, faultf(backend.SessionLost, "Codex keeps no conversation while its login is in a keyring")
	}
	stored := filepath.Join(from, codexSessionFormat)
	if readCodexRollouts(stored).thread == "" {
		return codexRollouts{}, faultf(backend.SessionLost, "the stored conversation has no Codex thread")
	}
	if err := os.CopyFS(h.sessions, os.DirFS(stored)); err != nil {
		return codexRollouts{}, failedReply(err).Fault
	}
	if err := readCodexRollouts(h.sessions).setSystem(system); err != nil {
		return codexRollouts{}, failedReply(err).Fault
	}
	return readCodexRollouts(h.sessions), nil
}

// setSystem puts a stage's system prompt in the main rollout, in place of an earlier
// stage's. When Codex resumes, it ignores the instructions in its settings.
func (r codexRollouts) setSystem(system string) error {
	data, err := os.ReadFile(r.path)
	if err != nil {
		return err
	}
	data = data[:bytes.LastIndexByte(data, '\n')+1] // a crash may have left half a line
	if system != "" {
		system = tagCodexSystem(system)
	}
	if system == r.system {
		return os.WriteFile(r.path, data, 0o600)
	}
	if r.system != "" {
		data = codexTaggedSystem().ReplaceAll(data, []byte(`(These instructions no longer apply.)"`))
	}
	if system != "" {
		var line bytes.Buffer
		encoder := json.NewEncoder(&line)
		encoder.SetEscapeHTML(false) // so that a later call finds the tags
		err := encoder.Encode(map[string]any{
			"timestamp": time.Now().UTC().Format(time.RFC3339),
			"ordinal":   r.ordinal + 1,
			"type":      "response_item",
			"payload": map[string]any{
				"type":    "message",
				"role":    "developer",
				"content": []map[string]string{{"type": "input_text", "text": system}},
			},
		})
		if err != nil {
			return err
		}
		data = append(data, line.Bytes()...)
	}
	return os.WriteFile(r.path, data, 0o600)
}

// codexTaggedSystem matches a tagged system prompt at the end of a JSON string, with the closing quote.
var codexTaggedSystem = lazyRegexp(`<stage_instructions>\\n(?:[^"\\]|\\.)*\\n</stage_instructions>"`)
