package drivers

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"
)

const (
	maxShownLines = 20  // of one tool's input or result
	maxShownLine  = 300 // bytes
)

// transcribers has, for each protocol whose log is not plain text, the function that
// adds one line of it to a transcript. It reports false for a line that is no event.
var transcribers = map[string]func(*transcriptWriter, []byte) bool{
	"claude":   transcribeClaude,
	"codex":    transcribeCodex,
	"gemini":   transcribeGemini,
	"opencode": transcribeOpencode,
	"copilot":  transcribeCopilot,
	"qwen":     transcribeClaude, // it prints the same events
	"pi":       transcribePi,
	"acp":      transcribeACP,
	"openai":   transcribeChat,
}

// NewTranscript returns a writer that takes the log of a call and writes to w what the
// model said, which tools it called, and their results. Close it at the end of the log.
// It returns nil for a protocol whose log is plain text.
func NewTranscript(protocol string, w io.Writer) io.WriteCloser {
	transcribe := transcribers[protocol]
	if transcribe == nil {
		return nil
	}
	t := &transcriptWriter{w: w, calls: map[string]string{}}
	t.lines.handle = func(line []byte) {
		if !transcribe(t, line) { // the program's stderr, or a server's error
			t.endLine()
			t.print(string(line) + "\n")
		}
	}
	return t
}

type transcriptWriter struct {
	w     io.Writer
	lines lineWriter
	err   error

	calls    map[string]string // the heading of each tool call without a result, by id
	lastCall string            // its id, if nothing has been printed since
	lineOpen bool
}

func (t *transcriptWriter) Write(p []byte) (int, error) {
	n, _ := t.lines.Write(p) // it cannot fail
	return n, t.err
}

func (t *transcriptWriter) Close() error {
	t.lines.flush()
	t.endLine()
	return t.err
}

// print adds text, which may be a piece of a message.
func (t *transcriptWriter) print(text string) {
	if text == "" || t.err != nil {
		return
	}
	_, t.err = io.WriteString(t.w, text)
	t.lineOpen = !strings.HasSuffix(text, "\n")
	t.lastCall = ""
}

func (t *transcriptWriter) endLine() {
	if t.lineOpen {
		t.print("\n")
	}
}

// message adds a whole message.
func (t *transcriptWriter) message(text string) {
	t.endLine()
	t.print(text)
	t.endLine()
}

// problem adds an error of the CLI or the API.
func (t *transcriptWriter) problem(text string) {
	if text != "" {
		t.message("! " + text)
	}
}

// call adds a tool call, unless it has been added already.
func (t *transcriptWriter) call(id, tool, target string) {
	if _, open := t.calls[id]; open {
		return
	}
	heading := strings.TrimSpace(tool + " " + target)
	t.calls[id] = summarize(heading)
	t.message("> " + strings.Join(shorten(heading), "\n> "))
	t.lastCall = id
}

// result adds the result of a tool call. It names the call unless that comes just before.
func (t *transcriptWriter) result(id, output, failure string) {
	if id != t.lastCall || id == "" {
		t.message("< " + cmp.Or(t.calls[id], "a tool call"))
	}
	delete(t.calls, id)
	lines := shorten(output)
	switch {
	case failure != "":
		lines = append(lines, "["+failure+"]")
	case len(lines) == 0:
		lines = []string{"[done]"}
	}
	t.message("    " + strings.Join(lines, "\n    "))
}

// shorten returns the first and last lines of a text.
func shorten(text string) []string {
	text = strings.Trim(text, "\r\n")
	if text == "" {
		return nil
	}
	lines := strings.Split(text, "\n")
	if extra := len(lines) - maxShownLines; extra > 1 {
		gap := fmt.Sprintf("[%d lines left out]", extra)
		lines = append(append(lines[:maxShownLines/2:maxShownLines/2], gap), lines[len(lines)-maxShownLines/2:]...)
	}
	for i, line := range lines {
		lines[i] = truncate(strings.TrimSuffix(line, "\r"), maxShownLine)
	}
	return lines
}

// toolTarget returns what a tool was called on, or else all its arguments.
func toolTarget(arguments json.RawMessage) string {
	var in toolInput
	decodeEvent(arguments, &in)
	if in.Pattern != "" {
		return strings.TrimSpace(in.Pattern + " " + cmp.Or(in.Path, in.Dir))
	}
	return cmp.Or(in.Command, in.File, in.Path, in.Dir, in.URL, in.Query, string(arguments))
}

// textOf returns the text of a string, a content block or a list of blocks.
func textOf(content json.RawMessage) string {
	var text string
	var list []json.RawMessage
	var block struct {
		Type, Text, Path string
		Content          json.RawMessage
	}
	switch {
	case json.Unmarshal(content, &text) == nil:
		return text
	case json.Unmarshal(content, &list) == nil:
		texts := make([]string, len(list))
		for i, item := range list {
			texts[i] = textOf(item)
		}
		return strings.Join(texts, "\n")
	case !decodeEvent(content, &block):
		return ""
	case block.Content != nil:
		return textOf(block.Content)
	case block.Type == "text" || block.Type == "":
		return block.Text
	}
	return "[" + strings.TrimSpace(block.Type+" "+block.Path) + "]"
}

// failedIf returns the note for a tool call's result.
func failedIf(failed bool) string {
	if failed {
		return "failed"
	}
	return ""
}
