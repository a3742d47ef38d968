package drivers

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"

	"dzplan/runtime/backend"
)

// systemWithSkills returns the stage's system prompt followed by its skills. A model that
// can read files gets each skill's front matter and path, and any other the whole SKILL.md.
func systemWithSkills(req backend.Request, canRead bool) (string, *backend.Fault) {
	parts := []string{req.System}
	if len(req.Skills) > 0 {
		parts = append(parts, "# Skills for this task\n\n"+
			"When the task matches a skill, follow its whole SKILL.md. Paths in that file are relative to its directory.")
	}
	for _, dir := range req.Skills {
		path := filepath.Join(dir, "SKILL.md")
		data, err := os.ReadFile(path)
		if err != nil {
			return "", faultf(backend.Rejected, "cannot read a skill: %v", err)
		}
		text := strings.ReplaceAll(string(withoutBOM(data)), "\r\n", "\n")
		if canRead {
			text = skillFrontMatter(text) + "Read " + path + " before you use this skill."
		}
		parts = append(parts, "## "+filepath.Base(dir)+"\n\n"+text)
	}
	return strings.TrimSpace(strings.Join(parts, "\n\n")), nil
}

// maxSystemArgument leaves room for the flag in the 128 KiB that Linux allows one argument.
const maxSystemArgument = 127 << 10

// checkSystemArgument refuses a system prompt that is too long for a CLI that takes it as an argument.
func checkSystemArgument(cli, system string) *backend.Fault {
	if len(system) <= maxSystemArgument {
		return nil
	}
	return faultf(backend.Rejected, "`system` and `skills` come to %d KiB, and %s takes %d; move some of the text to `prompt` or `attach`",
		len(system)>>10+1, cli, maxSystemArgument>>10)
}

func withoutBOM(data []byte) []byte { return bytes.TrimPrefix(data, []byte("\ufeff")) }

func skillFrontMatter(text string) string {
	rest, opened := strings.CutPrefix(text, "---\n")
	fields, _, closed := strings.Cut(rest, "\n---")
	if !opened || !closed {
		return ""
	}
	return fields + "\n"
}
