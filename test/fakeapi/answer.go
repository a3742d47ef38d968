package fakeapi

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
)

func anthropicAnswer(x *exchange) {
	tool, input := x.Tool, any(x.Input)
	switch {
	case x.Typed != "":
		tool, input = "StructuredOutput", json.RawMessage(x.Typed)
	case x.Write != "":
		tool, input = "Write", object{"file_path": x.Write, "content": x.Content}
	case x.Read != "":
		tool, input = "Read", object{"file_path": x.Read}
	case x.Shell != "":
		tool, input = "Bash", object{"command": x.Shell}
	}
	stop := "end_turn"
	block := object{"type": "text", "text": x.Text}
	start := object{"type": "text", "text": ""}
	delta := object{"type": "text_delta", "text": x.Text}
	if tool != "" {
		stop = "tool_use"
		block = object{"type": "tool_use", "id": "toolu_" + x.id, "name": tool, "input": input}
		start = object{"type": "tool_use", "id": "toolu_" + x.id, "name": tool, "input": object{}}
		delta = object{"type": "input_json_delta", "partial_json": encode(input)}
	}
	if x.Ending == MaxTokens {
		stop = "max_tokens"
	}
	usage := object{"input_tokens": InputTokens, "output_tokens": 1}
	message := object{
		"id":          "msg_" + x.id,
		"type":        "message",
		"role":        "assistant",
		"model":       x.Model,
		"content":     []object{},
		"stop_reason": nil,
		"usage":       usage,
	}
	if !x.streaming { // Claude Code falls back on this after a broken stream
		if !x.endsEarly() {
			message["content"] = []object{block}
			message["stop_reason"] = stop
			usage["output_tokens"] = OutputTokens
			x.reply(http.StatusOK, message)
		}
		return
	}
	x.send("message_start", object{"message": message})
	x.send("content_block_start", object{"index": 0, "content_block": start})
	x.send("content_block_delta", object{"index": 0, "delta": delta})
	if x.endsEarly() {
		return
	}
	x.send("content_block_stop", object{"index": 0})
	x.send("message_delta", object{
		"delta": object{"stop_reason": stop},
		"usage": object{"output_tokens": OutputTokens},
	})
	x.send("message_stop", object{})
}

func responsesAnswer(x *exchange) {
	function := func(name string, input object) object {
		return object{"type": "function_call", "call_id": "call_" + x.id, "name": name, "arguments": encode(input)}
	}
	item := object{
		"type":    "message",
		"id":      "msg_" + x.id,
		"role":    "assistant",
		"content": []object{{"type": "output_text", "text": x.Text + x.Typed}},
	}
	switch {
	case x.Write != "":
		lines := strings.ReplaceAll(strings.TrimSuffix(x.Content, "\n"), "\n", "\n+")
		patch := "*** Begin Patch\n*** Add File: " + x.Write + "\n+" + lines + "\n*** End Patch\n"
		item = object{"type": "custom_tool_call", "call_id": "call_" + x.id, "name": "apply_patch", "input": patch}
	case x.Read != "":
		item = function("exec_command", object{"cmd": "cat '" + x.Read + "'"})
	case x.Shell != "":
		item = function("exec_command", object{"cmd": x.Shell})
	case x.Tool != "":
		item = function(x.Tool, x.Input)
		if x.Namespace != "" {
			item["namespace"] = x.Namespace
		}
	}
	response := object{"id": "resp_" + x.id, "model": x.Model}
	x.w.Header().Set("OpenAI-Model", x.Model)
	x.send("response.created", object{"response": response})
	if x.endsEarly() {
		return
	}
	x.send("response.output_item.done", object{"item": item})
	response["usage"] = object{
		"input_tokens":  InputTokens,
		"output_tokens": OutputTokens,
		"total_tokens":  InputTokens + OutputTokens,
	}
	if x.Ending == MaxTokens {
		response["incomplete_details"] = object{"reason": "max_output_tokens"}
		x.send("response.incomplete", object{"response": response})
		return
	}
	x.send("response.completed", object{"response": response})
}

func chatAnswer(x *exchange) {
	chunk := func(choices ...object) object {
		for _, choice := range choices {
			choice["index"] = 0
		}
		return object{
			"id":      "chatcmpl-" + x.id,
			"object":  "chat.completion.chunk",
			"model":   x.Model,
			"choices": append([]object{}, choices...),
		}
	}
	for word := range strings.SplitAfterSeq(x.Text+x.Typed, " ") {
		x.send("", chunk(object{"delta": object{"content": word}}))
	}
	finish := "stop"
	if x.Tool != "" {
		finish = "tool_calls"
		function := object{"name": x.Tool, "arguments": encode(x.Input)}
		call := object{"index": 0, "id": "call_" + x.id, "type": "function", "function": function}
		x.send("", chunk(object{"delta": object{"role": "assistant", "tool_calls": []object{call}}}))
	}
	if x.endsEarly() {
		return
	}
	if x.Ending == MaxTokens {
		finish = "length"
	}
	x.send("", chunk(object{"delta": object{}, "finish_reason": finish}))
	last := chunk()
	last["usage"] = object{"prompt_tokens": InputTokens, "completion_tokens": OutputTokens}
	x.send("", last)
	fmt.Fprint(x.w, "data: [DONE]\n\n")
}

func geminiAnswer(x *exchange) {
	tool, input := x.Tool, x.Input
	switch {
	case x.Write != "":
		tool, input = "write_file", object{"file_path": x.Write, "content": x.Content}
	case x.Read != "":
		tool, input = "read_file", object{"file_path": x.Read}
	case x.Shell != "":
		tool, input = "run_shell_command", object{"command": x.Shell}
	}
	part := object{"text": cmp.Or(x.Text, x.Typed)}
	if tool != "" {
		part = object{"functionCall": object{"name": tool, "args": input}}
	}
	candidate := object{"index": 0, "content": object{"role": "model", "parts": []object{part}}}
	chunk := object{"candidates": []object{candidate}, "modelVersion": x.Model, "responseId": "resp_" + x.id}
	if finish := map[Ending]string{Whole: "STOP", MaxTokens: "MAX_TOKENS"}[x.Ending]; finish != "" {
		candidate["finishReason"] = finish
		chunk["usageMetadata"] = object{
			"promptTokenCount":     InputTokens,
			"candidatesTokenCount": OutputTokens,
			"totalTokenCount":      InputTokens + OutputTokens,
		}
	}
	if x.streaming {
		x.send("", chunk)
		x.endsEarly()
	} else if !x.endsEarly() {
		x.reply(http.StatusOK, chunk)
	}
}
