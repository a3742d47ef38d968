package drivers

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"dzplan/runtime/backend"
)

// inlineAttachments returns the prompt with the attachments after it, for a model that has
// no tool to read them with. It never truncates one.
func inlineAttachments(req backend.Request) (string, *backend.Fault) {
	if req.Files == "" {
		return req.Prompt, nil
	}
	var prompt strings.Builder
	prompt.WriteString(req.Prompt)
	prompt.WriteString("\n\nYou cannot open the files in " + req.Files + ", so here is the whole text of each.\n")
	err := filepath.WalkDir(req.Files, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		if slices.ContainsFunc(req.Images, func(image backend.Image) bool { return image.Path == path }) {
			return nil // the driver sends it as an image
		}
		if info, err := entry.Info(); err == nil && int64(prompt.Len())+info.Size() > maxReply {
			return fmt.Errorf("with %s it would exceed %d MiB", entry.Name(), maxReply>>20)
		}
		data, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		if !utf8.Valid(data) {
			return fmt.Errorf("%s is not UTF-8 text", entry.Name())
		}
		text := string(data)
		fence := strings.Repeat("`", max(3, longestRun(text, '`')+1))
		fmt.Fprintf(&prompt, "\n%s:\n%s\n%s\n%s\n", path, fence, strings.TrimSuffix(text, "\n"), fence)
		return nil
	})
	if err != nil {
		return "", faultf(backend.Rejected,
			"backend %q takes attachments in the prompt, but %v; attach less, or use a backend that reads files",
			req.Backend.Name, err)
	}
	return prompt.String(), nil
}

func longestRun(text string, c byte) int {
	longest, run := 0, 0
	for i := range len(text) {
		if text[i] == c {
			run++
		} else {
			run = 0
		}
		longest = max(longest, run)
	}
	return longest
}

// escapeSlashCommand keeps an agent from taking a prompt for one of its own commands.
// White space would not do, since agents trim it.
func escapeSlashCommand(prompt string) string {
	if strings.HasPrefix(strings.TrimSpace(strings.TrimPrefix(prompt, "\ufeff")), "/") {
		return "Message:\n" + prompt
	}
	return prompt
}
