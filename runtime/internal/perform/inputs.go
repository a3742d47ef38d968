package perform

import (
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"

	"dzplan/compiler/ir"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/proc"
	"dzplan/runtime/internal/prompt"
	"dzplan/runtime/run"
)

// callInputs are what one call is given to read. Those that are files live in a
// temporary directory, away from the project and from the run's other logs.
type callInputs struct {
	p         *Performer
	workspace ir.Address
	temp      string // made at first need
	files     string
	names     prompt.Names
}

// A source is a text or a diff, which may be too large to hold.
type source struct {
	title string
	write func(io.Writer) error
}

// prepare fills in the request's prompt and files.
func (a *callInputs) prepare(ctx context.Context, c *effect.Call, req *backend.Request) error {
	attached, err := a.file(a.sources(ctx, c.Attach, nil))
	if err != nil {
		return err
	}
	var subject []prompt.Document
	if c.Subject != nil {
		if subject, err = a.subject(ctx, c.Subject); err != nil {
			return err
		}
	}
	req.Prompt, req.Files = prompt.Build(c, attached, subject), a.files
	if req.Access == backend.Isolated {
		req.Dir, err = a.directory("empty")
	}
	return err
}

func (a *callInputs) sources(ctx context.Context, attachments []effect.Attachment, covers []string) []source {
	var sources []source
	for _, at := range attachments {
		sources = append(sources, source{at.Name, func(w io.Writer) error {
			if at.Patch != nil {
				return a.p.trees.Diff(ctx, w, at.Patch.Base, at.Patch.Tree, covers)
			}
			_, err := io.WriteString(w, at.Text)
			return err
		}})
	}
	return sources
}

// subject returns a review's subject whole: inline if it fits, else as files.
func (a *callInputs) subject(ctx context.Context, s *effect.Subject) (_ []prompt.Document, err error) {
	sources, from := a.sources(ctx, s.Texts, s.Covers), s.From
	if from == "" && s.Since != "" {
		if from, err = a.p.trees.Revision(ctx, a.workspace, s.Since); err != nil {
			return nil, err
		}
	}
	if from != "" {
		now, err := a.p.trees.Snapshot(ctx, a.workspace)
		if err != nil {
			return nil, err
		}
		change := effect.Attachment{Name: "changes.diff", Patch: &effect.Patch{Base: from, Tree: now}}
		sources = append(sources, a.sources(ctx, []effect.Attachment{change}, s.Covers)...)
	}
	var inline []prompt.Document
	var text gauge
	for _, src := range sources {
		text.kept.Reset()
		if err := a.copy(&text, src); err != nil {
			return nil, err
		}
		inline = append(inline, prompt.Document{Title: src.title, Text: text.kept.String()})
	}
	switch {
	case text.total == 0 && s.Since != "":
		return nil, run.Failf(run.BadValue, "%s", prompt.NothingSince(s.Since))
	case text.total <= prompt.MaxInline:
		return inline, nil
	case s.Isolated:
		return nil, run.Failf(run.SubjectTooLarge, "the subject is %d KiB, and an isolated review takes at most %d KiB; narrow its covers, or remove isolated so that it can read a file",
			(text.total+1023)>>10, prompt.MaxInline>>10)
	}
	return a.file(sources)
}

// A gauge counts all that it is given, and keeps it while it would fit inline.
type gauge struct {
	kept  strings.Builder
	total int
}

func (g *gauge) Write(p []byte) (int, error) {
	if g.total += len(p); g.total <= prompt.MaxInline {
		g.kept.Write(p)
	}
	return len(p), nil
}

// copy redacts a source, since a command may have put a secret in a file.
func (a *callInputs) copy(w io.Writer, src source) error {
	filter := a.p.secrets.Writer(w)
	return cmp.Or(src.write(filter), filter.Flush())
}

// file writes each source to a read-only file.
func (a *callInputs) file(sources []source) (documents []prompt.Document, err error) {
	if len(sources) > 0 && a.files == "" {
		a.names = prompt.Names{}
		if a.files, err = a.directory("files"); err != nil {
			return nil, err
		}
	}
	for _, src := range sources {
		path := filepath.Join(a.files, a.names.For(src.title))
		f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o400)
		if err != nil {
			return nil, storageFailed(err)
		}
		if err := cmp.Or(a.copy(f, src), storageFailed(f.Close())); err != nil {
			return nil, err
		}
		documents = append(documents, prompt.Document{Title: src.title, Path: path})
	}
	return documents, nil
}

// directory makes an empty directory.
func (a *callInputs) directory(name string) (string, error) {
	if a.temp == "" {
		parent, _ := filepath.Abs(cmp.Or(proc.Getenv(a.p.cfg.Environ, "TMPDIR"), os.TempDir())) // "" also means the default
		temp, err := os.MkdirTemp(parent, "dzplan-call-")
		if err != nil {
			return "", storageFailed(err)
		}
		a.temp = resolve(temp, maxLinks) // a CLI's sandbox compares real paths
		// TMPDIR may lie inside the project, and these are nobody's change.
		if err := os.WriteFile(filepath.Join(a.temp, ".gitignore"), []byte("*\n"), 0o600); err != nil {
			return "", storageFailed(err)
		}
	}
	dir := filepath.Join(a.temp, name)
	return dir, storageFailed(os.Mkdir(dir, 0o700))
}

func (a *callInputs) remove() {
	_ = os.RemoveAll(a.temp) // no reason to lose a reply
}
