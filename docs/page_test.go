package docs_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// A page is a Markdown file.
type page struct {
	path   string
	lines  []string
	blocks []block
}

// A block is what stands between two fences.
type block struct {
	language, file string
	appends        bool     // it is added to the file
	indent         string   // of its fence, as in a list
	first          int      // the index of its first line in the page
	lines          []string // without the indent
}

func (b block) text() string { return strings.Join(b.lines, "\n") + "\n" }

// A command is a "$ " line of a console block.
type command struct {
	text   string
	indent string
	first  int // the index in the page of the line after it
	shown  []string
}

func readPage(t *testing.T, path string) *page {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	p := &page{path: path, lines: strings.Split(string(data), "\n")}

	var open block
	fence := ""
	for i, line := range p.lines {
		text := strings.TrimSpace(line)
		switch {
		case fence == "" && strings.HasPrefix(text, "```"):
			info := strings.TrimLeft(text, "`")
			fence = strings.TrimSuffix(text, info)
			open = block{indent: line[:strings.Index(line, "`")], first: i + 1}
			open.language, _, _ = strings.Cut(info, " ")
			_, open.file, open.appends = strings.Cut(info, "append=")
			if !open.appends {
				_, open.file, _ = strings.Cut(info, "file=")
			}
		case fence == "":
		case text == fence:
			p.blocks = append(p.blocks, open)
			fence = ""
		default:
			open.lines = append(open.lines, strings.TrimPrefix(line, open.indent))
		}
	}
	require.Empty(t, fence, "%s:%d: the block is never closed", path, open.first)
	return p
}

func (b block) commands() []command {
	if b.language != "console" {
		return nil
	}
	var commands []command
	for i, line := range b.lines {
		last := len(commands) - 1
		switch text, isCommand := strings.CutPrefix(line, "$ "); {
		case isCommand:
			commands = append(commands, command{text: text, indent: b.indent, first: b.first + i + 1})
		case last < 0:
		case strings.HasSuffix(commands[last].text, `\`):
			commands[last].text += "\n" + line
			commands[last].first++
		default:
			commands[last].shown = append(commands[last].shown, line)
		}
	}
	return commands
}
