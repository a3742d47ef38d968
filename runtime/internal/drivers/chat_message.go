package drivers

import (
	"encoding/base64"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"dzplan/runtime/backend"
)

type chatMessage struct {
	Role    string `json:"role"`
	Content any    `json:"content"` // a string, or a list of chatPart
}

type chatPart struct {
	Type  string `json:"type"`
	Text  string `json:"text,omitempty"`
	Image struct {
		URL string `json:"url"`
	} `json:"image_url,omitzero"`
}

// chatMessages returns the messages of a request. Content is a plain string
// unless there are images, since some servers take nothing else.
func chatMessages(req backend.Request, prompt string) ([]chatMessage, *backend.Fault) {
	var messages []chatMessage
	if req.System != "" {
		messages = append(messages, chatMessage{"system", req.System})
	}
	if len(req.Images) == 0 {
		return append(messages, chatMessage{"user", prompt}), nil
	}
	parts := []chatPart{{Type: "text", Text: prompt}}
	for _, image := range req.Images {
		if info, err := os.Stat(image.Path); err == nil && info.Size() > maxReply {
			return nil, faultf(backend.Rejected, "the image %s is larger than %d MiB; attach a smaller one",
				filepath.Base(image.Path), maxReply>>20)
		}
		data, err := os.ReadFile(image.Path)
		if err != nil {
			return nil, failedReply(err).Fault
		}
		part := chatPart{Type: "image_url"}
		part.Image.URL = "data:" + image.MediaType + ";base64," + base64.StdEncoding.EncodeToString(data)
		parts = append(parts, part)
	}
	return append(messages, chatMessage{"user", parts}), nil
}

// smallestContext is the least that a server cuts a prompt to. A lower count is a placeholder.
const smallestContext = 1024

// cutPromptFault returns a fault if the server counted too few tokens to have read the whole prompt.
func cutPromptFault(req backend.Request, prompt string, counted int64) *backend.Fault {
	if counted < smallestContext || counted >= fewestTokens(prompt) {
		return nil
	}
	return faultf(backend.ContextFull,
		"the server read only %d tokens of a prompt of about %d; give the model of backend %q a longer context "+
			"(for Ollama, set OLLAMA_CONTEXT_LENGTH), or send less",
		counted, estimateTokens(len(prompt)), req.Backend.Name)
}

// fewestTokens is a low estimate of a text's tokens. It counts only words, because one
// token can hold a long run of spaces or punctuation.
func fewestTokens(text string) int64 {
	const longestToken = 16 // bytes
	var tokens int64
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		tokens += int64(len(word)+longestToken-1) / longestToken
	}
	return tokens * 3 / 4 // a few tokens span two words, as in "don't"
}

// withoutThinking removes the reasoning that some servers leave at the start of a reply.
func withoutThinking(text string, typed bool) string {
	thinking, answer, closed := strings.Cut(text, "</think>")
	opened := strings.HasPrefix(strings.TrimSpace(thinking), "<think>")
	// Some chat templates put the opening tag in the prompt. In prose, a lone closing tag may be a quotation.
	openedInPrompt := typed && closed && strings.HasSuffix(thinking, "\n") && !json.Valid([]byte(text))
	if opened || openedInPrompt {
		return strings.TrimLeft(answer, "\r\n ")
	}
	return text
}
