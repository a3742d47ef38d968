package prompt

import "fmt"

// A Turn is one call of a conversation.
type Turn struct {
	Prompt string `json:"prompt"`
	Reply  string `json:"reply"`
}

// WithTranscript puts the earlier turns of a conversation before a prompt, for a model that does not have them.
func WithTranscript(turns []Turn, prompt string) string {
	var parts []Document
	for i, turn := range turns {
		parts = append(parts,
			Document{Title: fmt.Sprintf("message %d", i+1), Text: turn.Prompt},
			Document{Title: fmt.Sprintf("reply %d", i+1), Text: turn.Reply})
	}
	mark := fence(parts)
	var b builder
	b.paragraph("This continues a conversation. Each earlier message and reply stands between a BEGIN line and an END line " +
		"that carry the mark " + mark + ". Files that they name as attached may be gone.")
	for _, part := range parts {
		b.paragraph("BEGIN " + mark + " " + part.Title + "\n" + part.Text + "\nEND " + mark)
	}
	b.paragraph("This is the new message:")
	b.paragraph(prompt)
	return b.String()
}
