package admit

import (
	"regexp"
	"slices"
	"strings"
)

// planText returns the plan in a reply, which may have other words and other code
// blocks around it. Of several plans the last counts, since a model may correct itself.
func planText(reply string) string {
	parts := splitAtFences(strings.ReplaceAll(strings.TrimPrefix(reply, "\ufeff"), "\r\n", "\n"))
	text := parts[min(1, len(parts)-1)] // if none has a plan block, so that the compiler reports that
	header := regexp.MustCompile(`(?m)^[ \t]*plan[ \t]+\S+[ \t]*\{`)
	for _, part := range slices.Backward(parts) {
		if header.MatchString(part) {
			text = part
			break
		}
	}
	return strings.TrimSpace(text) + "\n"
}

// splitAtFences splits a text at its Markdown code fences. One in a heredoc is part of a prompt.
func splitAtFences(text string) []string {
	opensHeredoc := regexp.MustCompile(`<<-?([\w-]+)$`)
	var parts []string
	var part strings.Builder
	heredocEnd := ""
	for line := range strings.Lines(text) {
		trimmed := strings.TrimSpace(line)
		switch {
		case heredocEnd != "":
			if trimmed == heredocEnd {
				heredocEnd = ""
			}
		case strings.HasPrefix(trimmed, "```"):
			parts = append(parts, part.String())
			part.Reset()
			continue
		default:
			if match := opensHeredoc.FindStringSubmatch(trimmed); match != nil {
				heredocEnd = match[1]
			}
		}
		part.WriteString(line)
	}
	return append(parts, part.String())
}
