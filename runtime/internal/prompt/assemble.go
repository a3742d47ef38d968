package prompt

import (
	"cmp"
	"io"
	"slices"
	"strings"

	"dzplan/internal/glob"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/redact"
	"dzplan/runtime/run"
)

// A Store has the trees of one call's workspace, and takes the call's files.
type Store interface {
	// Snapshot returns the workspace as it is.
	Snapshot() (effect.Tree, error)

	// Revision returns the tree of a git revision.
	Revision(name string) (effect.Tree, error)

	// Diff writes the change between two trees, in the files that selects accepts unless that is nil.
	Diff(w io.Writer, from, to effect.Tree, selects func(effect.FileName) bool) error

	// Binaries returns the files of which Diff says only that they differ.
	Binaries(from, to effect.Tree) ([]effect.FileChange, error)

	// Read returns up to limit bytes of a file.
	Read(content effect.Content, limit int64) ([]byte, error)

	// Attach makes a file that the model can read, and returns its path. No two
	// files of a call have the same name.
	Attach(title, name string, write func(io.Writer) error) (path string, err error)
}

// Files are the attachments that a host has copied byte for byte, with the names that they took.
type Files struct {
	Documents []Document
	Names     Names
}

// Assemble returns the prompt of a call. It puts the attachments in files, and a
// review's subject too if that is over MaxInline. It redacts both, since a
// command may have written a secret to the workspace.
//
// HasTools says whether the backend can read files by itself. Hidden are the
// files of a review's subject that the reviewer has no way to see.
func Assemble(
	call *effect.Call, files Files, store Store, secrets redact.Set, hasTools bool,
) (prompt string, hidden []effect.FileName, err error) {
	a := assembler{store: store, secrets: secrets, names: files.Names}
	attached, err := a.attach(call.Attach, nil)
	attached = slices.Concat(files.Documents, attached)
	if err != nil || call.Subject == nil {
		return Build(call, attached, nil), nil, err
	}
	a.readsFiles = hasTools && !call.Subject.Isolated
	subject, err := a.subject(call.Subject, call.Attach)
	if err != nil {
		return "", nil, err
	}
	return build(call, attached, subject, a.notes(call.Subject)), a.hidden, nil
}

type assembler struct {
	store   Store
	secrets redact.Set
	names   Names

	readsFiles  bool
	binaryFiles []Document
	hidden      []effect.FileName
}

// Selection returns the test of which files of a patch are shown, or nil for all.
func Selection(part effect.Attachment, covers []string) func(effect.FileName) bool {
	if part.Only != nil {
		only := slices.Sorted(slices.Values(part.Only))
		return func(path effect.FileName) bool {
			_, found := slices.BinarySearch(only, path)
			return found
		}
	}
	if covers == nil || slices.Equal(covers, []string{"**"}) {
		return nil
	}
	return func(path effect.FileName) bool { return glob.Match(covers, string(path)) }
}

// write streams a text or a diff, which may be too large for memory.
func (a *assembler) write(w io.Writer, part effect.Attachment, covers []string) error {
	filter := a.secrets.Writer(w)
	var err error
	if part.Patch != nil {
		err = a.store.Diff(filter, part.Patch.Base, part.Patch.Tree, Selection(part, covers))
	} else {
		_, err = io.WriteString(filter, part.Text)
	}
	return cmp.Or(err, filter.Flush())
}

// attach puts each part in a file.
func (a *assembler) attach(parts []effect.Attachment, covers []string) ([]Document, error) {
	var documents []Document
	for _, part := range parts {
		write := func(w io.Writer) error { return a.write(w, part, covers) }
		path, err := a.store.Attach(part.Name, a.names.For(part.Name), write)
		if err != nil {
			return nil, err
		}
		documents = append(documents, Document{Title: part.Name, Path: path})
	}
	return documents, nil
}

// subject returns all of a review's subject: inline if it fits, else as files.
func (a *assembler) subject(s *effect.Subject, attached []effect.Attachment) ([]Document, error) {
	parts, err := a.subjectParts(s)
	if err != nil {
		return nil, err
	}
	for _, part := range slices.Concat(parts, attached) {
		texts, err := a.binaries(part, Selection(part, s.Covers))
		if err != nil {
			return nil, err
		}
		parts = append(slices.Clip(parts), texts...)
	}
	var inline []Document
	var text inlineBuffer
	for _, part := range parts {
		text.kept.Reset()
		if err := a.write(&text, part, s.Covers); err != nil {
			return nil, err
		}
		inline = append(inline, Document{Title: part.Name, Text: text.kept.String()})
	}
	switch {
	case text.total == 0 && s.Since != "":
		// A model's approval of nothing would be taken for an approval of the work.
		return nil, run.Failf(run.BadValue, "there is nothing to review: no change from %s to the working tree; "+
			"if the work is committed, give an earlier revision as `since`", s.Since)
	case text.total <= MaxInline:
		return inline, nil
	case s.Isolated:
		return nil, run.Failf(run.SubjectTooLarge,
			"the subject is %d KiB, and an isolated review takes at most %d KiB; "+
				"narrow its covers, or remove isolated so that it can read a file",
			(text.total+1023)>>10, MaxInline>>10)
	}
	return a.attach(parts, s.Covers)
}

// subjectParts returns a subject's texts, and then its change if it has one.
func (a *assembler) subjectParts(s *effect.Subject) (_ []effect.Attachment, err error) {
	from := s.From
	if from == "" && s.Since != "" {
		from, err = a.store.Revision(s.Since)
	}
	if from == "" || err != nil {
		return s.Texts, err
	}
	now := s.To
	if now == "" {
		now, err = a.store.Snapshot()
	}
	change := effect.Attachment{Name: "changes.diff", Patch: &effect.Patch{Base: from, Tree: now}}
	return append(slices.Clip(s.Texts), change), err
}

// An inlineBuffer counts all that is written, and keeps it while it would fit inline.
type inlineBuffer struct {
	kept  strings.Builder
	total int
}

func (b *inlineBuffer) Write(p []byte) (int, error) {
	b.total += len(p)
	if b.total <= MaxInline {
		b.kept.Write(p)
	}
	return len(p), nil
}
