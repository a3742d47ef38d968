package drivers

import (
	"cmp"
	"io"
	"os"

	"dzplan/runtime/backend"
)

// Gemini CLI reports success for any reply with some text in it, even one that
// was cut short or blocked halfway. Only its recording says why the model stopped.

// A geminiResponse is a line of the recording.
type geminiResponse struct {
	Method string `json:"method"`
	Chunks []struct {
		Candidates []struct {
			Content struct {
				Parts []struct {
					Text    string `json:"text"`
					Thought bool   `json:"thought"`
				} `json:"parts"`
			} `json:"content"`
			Finish string `json:"finishReason"`
		} `json:"candidates"`
	} `json:"response"`
}

// recordedFault returns the fault of the last reply in a recording, or nil if there
// is no recording.
func recordedFault(path string) (fault *backend.Fault) {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	_, _ = io.Copy(&lineWriter{handle: func(line []byte) {
		var r geminiResponse
		if decodeEvent(line, &r) && r.Method == "generateContentStream" { // the rest are the CLI's own questions
			fault = r.fault()
		}
	}}, file)
	return fault
}

func (r geminiResponse) fault() *backend.Fault {
	var finish string
	var hasText bool
	for _, chunk := range r.Chunks {
		for _, candidate := range chunk.Candidates {
			finish = cmp.Or(candidate.Finish, finish)
			for _, part := range candidate.Content.Parts {
				hasText = hasText || part.Text != "" && !part.Thought
			}
		}
	}
	switch finish {
	case "MAX_TOKENS":
		return truncatedFault()
	case "SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII":
		return faultf(backend.Rejected, "Google stopped the reply (finish reason %s)", finish)
	case "":
		if hasText { // after a tool call, a model may have nothing to add
			return streamEndedFault()
		}
	}
	return nil
}
