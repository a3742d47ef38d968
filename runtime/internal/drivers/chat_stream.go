package drivers

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"dzplan/runtime/backend"
)

// chatStream reads the server-sent events of a chat completion.
type chatStream struct {
	answer  replyBuilder
	model   string
	usage   backend.Usage
	finish  string // why the model stopped; "" until it has
	refused bool
	problem string
	status  int
}

type chatChunk struct {
	Model   string `json:"model"`
	Choices []struct {
		Delta   chatDelta `json:"delta"`
		Message chatDelta `json:"message"` // in place of Delta, from a server that does not stream
		Finish  string    `json:"finish_reason"`
	} `json:"choices"`
	Usage *chatUsage      `json:"usage"`
	Error json.RawMessage `json:"error"` // an object or a string
}

type chatUsage struct {
	Input  int64 `json:"prompt_tokens"`
	Output int64 `json:"completion_tokens"`

	// Some gateways add these.
	Cost    *float64 `json:"cost"`
	OwnKey  *bool    `json:"is_byok"`
	Details struct {
		Upstream *float64 `json:"upstream_inference_cost"`
	} `json:"cost_details"`
}

// usd returns what the call cost, or nil if that is not known. With the user's own
// key at the provider, a gateway's cost is only its fee.
func (u chatUsage) usd() *float64 {
	switch upstream := u.Details.Upstream; {
	case u.OwnKey != nil && !*u.OwnKey, u.OwnKey == nil && upstream == nil:
		return u.Cost
	case upstream == nil || u.Cost == nil:
		return upstream
	default:
		return new(*u.Cost + *upstream)
	}
}

type chatDelta struct {
	Content   string `json:"content"`
	Refusal   string `json:"refusal"`
	Reasoning string `json:"reasoning"`
	Thinking  string `json:"reasoning_content"`
}

// problem is the text of the chunk's error, with its code if that is a word,
// and with the provider's own error if a gateway passes that on.
func (c chatChunk) problem() string {
	var text string
	var object struct {
		Message, Code string
		Metadata      struct {
			Provider string `json:"provider_name"`
			Raw      json.RawMessage
			Reasons  []string // for which moderation refused the prompt
		}
	}
	decodeEvent(c.Error, &text)
	decodeEvent(c.Error, &object)
	if object.Code != "" {
		object.Message += " (" + object.Code + ")"
	}
	raw := string(object.Metadata.Raw)
	decodeEvent(object.Metadata.Raw, &raw) // it is usually a string
	for _, detail := range []string{object.Metadata.Provider, raw, strings.Join(object.Metadata.Reasons, ", ")} {
		if detail != "" && detail != "null" {
			object.Message += ": " + detail
		}
	}
	return strings.TrimSpace(cmp.Or(text, object.Message))
}

func (s *chatStream) event(line []byte) activity {
	field, data, _ := bytes.Cut(line, []byte(":"))
	switch {
	case string(field) == "error": // llama.cpp's until late 2025, and followed by [DONE]
		return s.chunk(fmt.Appendf(nil, `{"error":%s}`, data))
	case string(field) != "data":
		return activity{}
	case string(bytes.TrimSpace(data)) == "[DONE]":
		s.finish = cmp.Or(s.finish, "stop")
		return activity{final: true}
	default:
		return s.chunk(data)
	}
}

func (s *chatStream) chunk(data []byte) activity {
	var c chatChunk
	if !decodeEvent(data, &c) {
		return activity{}
	}
	if problem := c.problem(); problem != "" {
		var object struct{ Code int }
		decodeEvent(c.Error, &object)
		s.problem = problem
		s.status = object.Code
		return activity{final: true}
	}
	s.model = cmp.Or(c.Model, s.model)
	if u := c.Usage; u != nil {
		s.usage = backend.Usage{Input: u.Input, Output: u.Output, USD: u.usd()}
	}
	if len(c.Choices) == 0 {
		return activity{}
	}
	choice := c.Choices[0]
	delta := cmp.Or(choice.Delta, choice.Message)
	s.answer.add(delta.Content)
	s.refused = s.refused || delta.Refusal != ""
	s.finish = cmp.Or(s.finish, choice.Finish)
	return activity{working: delta != chatDelta{}, final: choice.Finish != ""}
}

func (s *chatStream) reply(end programEnd) backend.Reply {
	reply := s.answer.reply()
	reply.Model = s.model
	reply.Usage = s.usage
	switch {
	case s.problem != "":
		reply.Fault = classify(s.status, s.problem, end.now)
	case s.refused, s.finish == "content_filter":
		reply.Fault = refusalFault()
	case s.finish == "length", s.finish == "model_length":
		reply.Fault = truncatedFault()
	case s.finish == "":
		reply.Fault = streamEndedFault()
	case s.finish == "error", s.finish == "abort", s.finish == "insufficient_system_resource":
		// OpenAI does not send these, but compatible servers do.
		reply.Fault = faultf(backend.Transient, "the server gave up on the reply (finish_reason %s)", s.finish)
	}
	return reply
}
