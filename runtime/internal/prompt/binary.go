package prompt

import (
	"bytes"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"dzplan/runtime/internal/effect"
	"dzplan/runtime/run"
)

// maxBinary is the size of the largest file that is handed to a reviewer whole.
const maxBinary = 32 << 20

// binaries deals with the files of a patch that its diff does not show. One that
// is text apart from NUL bytes is returned as a part of the subject, so that such
// a byte hides nothing. Any other is attached if the reviewer can read files, and
// is otherwise hidden.
func (a *assembler) binaries(part effect.Attachment, selects func(effect.FileName) bool) ([]effect.Attachment, error) {
	if part.Patch == nil {
		return nil, nil
	}
	files, err := a.store.Binaries(part.Patch.Base, part.Patch.Tree)
	if err != nil {
		return nil, err
	}
	var texts []effect.Attachment
	for _, f := range files {
		if f.After == "" || selects != nil && !selects(f.Path) { // the diff shows a deletion
			continue
		}
		data, err := a.store.Read(f.After, maxBinary+1)
		if err != nil {
			return nil, err
		}
		title := strings.ToValidUTF8(string(f.Path), "\uFFFD")
		switch {
		case len(data) <= MaxInline && isTextWithNULs(data):
			text := strings.ReplaceAll(string(data), "\x00", `\0`)
			texts = append(texts, effect.Attachment{Name: title + `, whole, with \0 for each NUL byte`, Text: text})
		case len(data) <= maxBinary && a.readsFiles:
			write := func(w io.Writer) error { return a.write(w, effect.Attachment{Text: string(data)}, nil) }
			file, err := a.store.Attach(title, a.names.For(path.Base(title)), write)
			if err != nil {
				return nil, err
			}
			a.binaryFiles = append(a.binaryFiles, Document{Title: title, Path: file})
		case !slices.Contains(a.hidden, f.Path):
			a.hidden = append(a.hidden, f.Path)
		}
	}
	return texts, nil
}

func isTextWithNULs(data []byte) bool {
	isBinary := func(r rune) bool { return r != 0 && unicode.IsControl(r) && !unicode.IsSpace(r) }
	return utf8.Valid(data) && !bytes.ContainsFunc(data, isBinary)
}

// notes returns what a reviewer must be told about the files of its subject.
func (a *assembler) notes(s *effect.Subject) string {
	var b builder
	if len(a.binaryFiles) > 0 {
		b.paragraph("These changed files are binary, so no diff shows them. Look at each before you judge:")
		b.paths(a.binaryFiles)
	}
	if len(a.hidden) > 0 {
		b.paragraph("These changed files are binary and cannot be shown to you, so your verdict is not about them: " +
			quoted(a.hidden) + ".")
	}
	for _, w := range s.Unseen {
		b.paragraph(fmt.Sprintf(unseenFormats[w.Kind], quoted(w.Paths)) +
			" No diff shows them and no patch delivers them. Report it if the work depends on them.")
	}
	if len(s.JudgesWork) > 0 {
		b.paragraph("The work changes existing tests, CI configuration or plans, which decide how work is judged. " +
			"Check that it does not weaken them: " + quoted(s.JudgesWork) + ".")
	}
	return b.String()
}

var unseenFormats = map[run.WarningKind]string{
	run.IgnoredFiles:     "Files that git ignores were written during the work: %s.",
	run.OutsideProject:   "Files outside the project changed during the work: %s.",
	run.OutsideWorkspace: "Files in another checkout changed during the work, perhaps by somebody else: %s.",
	run.NestedWorktree:   "The work left files in nested git worktrees: %s.",
}

func quoted[S ~string](paths []S) string {
	const most = 100
	var names []string
	for _, p := range paths[:min(len(paths), most)] {
		names = append(names, fmt.Sprintf("%q", p))
	}
	if len(paths) > most {
		names = append(names, fmt.Sprintf("and %d more", len(paths)-most))
	}
	return strings.Join(names, ", ")
}
