package effect

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestReplaceTextReachesEveryText(t *testing.T) {
	const text = "old"
	list := func() []string { return []string{"other", text} }
	attachments := func() []Attachment { return []Attachment{{Text: text}, {Patch: &Patch{Path: text}}} }
	for _, e := range []Effect{
		&Call{
			Prompt: text, Correction: text, Writes: list(), Attach: attachments(),
			Subject: &Subject{Covers: list(), Texts: attachments()},
		},
		&Command{Argv: list(), Stdin: text, Env: map[string]string{"NAME": text}, Dir: text, Writes: list()},
		&Barrier{Files: list(), Argv: list()},
		&Fork{From: []Patch{{Path: text}}, Carry: list()},
		&Apply{Patches: []Patch{{Path: text}}, Message: text, Protect: list()},
		&Recall{Query: text},
		&Teach{Lessons: []Lesson{{Text: text, Domain: text}}},
	} {
		replace := strings.NewReplacer(text, "new").Replace
		before, err := json.Marshal(e)
		require.NoError(t, err)
		e.ReplaceText(replace)
		after, err := json.Marshal(e)
		require.NoError(t, err)
		assert.Equal(t, replace(string(before)), string(after))
	}
}
