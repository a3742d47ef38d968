package drivers

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
)

func transcribeClaude(t *transcriptWriter, line []byte) bool {
	var e struct {
		Type     string
		Subagent string `json:"parent_tool_use_id"`
		Errors   []string
		Message  struct {
			Content []struct {
				Type, Text, ID, Name string
				Input, Content       json.RawMessage
				Call                 string `json:"tool_use_id"`
				Failed               bool   `json:"is_error"`
			}
		}
	}
	if !decodeEvent(line, &e) || e.Type == "" {
		return false
	}
	speaker := ""
	if e.Subagent != "" {
		speaker = "(subagent) "
	}
	for _, block := range e.Message.Content {
		switch {
		case block.Type == "text" && e.Type == "assistant":
			t.message(speaker + block.Text)
		case block.Type == "tool_use":
			t.call(block.ID, speaker+block.Name, toolTarget(block.Input))
		case block.Type == "tool_result":
			t.result(block.Call, textOf(block.Content), failedIf(block.Failed))
		}
	}
	t.problem(strings.Join(e.Errors, "; "))
	return true
}

func transcribeCodex(t *transcriptWriter, line []byte) bool {
	var e struct {
		Type, Message string
		Error         struct{ Message string }
		Item          struct {
			codexItem
			Server, Prompt    string
			Arguments, Result json.RawMessage
			ExitCode          int `json:"exit_code"`
		}
	}
	if !decodeEvent(line, &e) || e.Type == "" {
		return false
	}
	item := e.Item
	completed := e.Type == "item.completed"
	switch item.Type {
	case "", "error", "reasoning", "todo_list":
		t.problem(cmp.Or(e.Message, e.Error.Message, item.Message))
		return true
	case "agent_message":
		if completed {
			t.message(item.Text)
		}
		return true
	case "command_execution":
		t.call(item.ID, "shell", item.Command)
	case "file_change":
		var paths []string
		for _, change := range item.Changes {
			paths = append(paths, change.Path)
		}
		t.call(item.ID, "edit", strings.Join(paths, ", "))
	case "web_search":
		if completed { // the query is not known before
			t.call(item.ID, item.Type, item.Query)
		}
	default:
		tool := strings.TrimPrefix(item.Server+"."+cmp.Or(item.Tool, item.Type), ".")
		t.call(item.ID, tool, cmp.Or(toolTarget(item.Arguments), item.Prompt))
	}
	if !completed {
		return true
	}
	failure := ""
	switch {
	case item.ExitCode != 0:
		failure = fmt.Sprint("exit status ", item.ExitCode)
	case item.Status == "failed" || item.Status == "declined":
		failure = item.Status
	}
	t.result(item.ID, cmp.Or(item.Output, textOf(item.Result), item.Error.Message), failure)
	return true
}

func transcribeGemini(t *transcriptWriter, line []byte) bool {
	var e struct {
		geminiEvent
		Parameters json.RawMessage `json:"parameters"`
		Output     string          `json:"output"`
	}
	if !decodeEvent(line, &e) || e.Type == "" {
		return false
	}
	switch e.Type {
	case "message":
		if e.Role == "assistant" {
			t.print(e.Content)
		}
	case "tool_use":
		t.call(e.ToolID, e.Tool, toolTarget(e.Parameters))
	case "tool_result":
		t.result(e.ToolID, cmp.Or(e.Output, e.Error.Message), failedIf(e.Status == "error"))
	default:
		t.problem(cmp.Or(e.Message, e.Error.Message))
	}
	return true
}

func transcribeACP(t *transcriptWriter, line []byte) bool {
	type update struct {
		SessionUpdate, ToolCallID, Title, Kind, Status string
		Content, RawOutput                             json.RawMessage
		Locations                                      []struct{ Path string }
	}
	var m struct {
		JSONRPC string
		Error   struct{ Message string }
		Params  struct{ Update, ToolCall update }
	}
	if !decodeEvent(line, &m) || m.JSONRPC == "" {
		return false
	}
	t.problem(m.Error.Message)
	u := m.Params.Update
	if m.Params.ToolCall.ToolCallID != "" { // a request for permission, which may be the first word of a call
		u = m.Params.ToolCall
	}
	switch {
	case u.SessionUpdate == "agent_message_chunk":
		t.print(textOf(u.Content))
	case u.ToolCallID != "":
		target := u.Title
		if len(u.Locations) > 0 && !strings.Contains(target, u.Locations[0].Path) {
			target += " (" + u.Locations[0].Path + ")"
		}
		t.call(u.ToolCallID, cmp.Or(u.Kind, "tool"), target)
		if u.Status == "completed" || u.Status == "failed" {
			t.result(u.ToolCallID, cmp.Or(textOf(u.Content), textOf(u.RawOutput)), failedIf(u.Status == "failed"))
		}
	}
	return true
}

func transcribeChat(t *transcriptWriter, line []byte) bool {
	data, streamed := bytes.CutPrefix(line, []byte("data:"))
	var c chatChunk
	if !decodeEvent(data, &c) || !streamed && len(c.Choices) == 0 && c.Error == nil {
		return streamed || line[0] == ':' || bytes.HasPrefix(line, []byte("event:"))
	}
	t.problem(c.problem())
	if len(c.Choices) > 0 {
		delta := cmp.Or(c.Choices[0].Delta, c.Choices[0].Message)
		t.print(delta.Content + delta.Refusal)
	}
	return true
}
