package mock

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"

	"dzplan/lang/diag"
)

// A Change writes New to a file, replaces Old with New in it, or deletes it.
type Change struct {
	Op         Op
	Path       string
	Old, New   string
	Executable bool
	Range      diag.Range
}

// Op is the kind of a Change.
type Op string

// The kinds of change.
const (
	Write  Op = "write"
	Edit   Op = "edit"
	Delete Op = "delete"
)

// A Workspace is the files that a Change acts on.
type Workspace interface {
	// Read returns a file's text, or an error that is fs.ErrNotExist.
	Read(name string) (string, error)

	// Write makes or replaces a file, and makes the directories above it.
	Write(name, text string, executable bool) error

	// RemoveAll removes a file or a directory, if it is there.
	RemoveAll(name string) error
}

// ApplyTo makes the change. Making it again changes nothing, which matters
// because replies repeat and interrupted calls run again.
func (c Change) ApplyTo(w Workspace) error {
	var err error
	switch c.Op {
	case Write:
		err = w.Write(c.Path, c.New, c.Executable)
	case Edit:
		err = c.edit(w)
	case Delete:
		err = w.RemoveAll(c.Path)
	}
	if err != nil {
		return fmt.Errorf("cannot %s %q: %w", c.Op, c.Path, err)
	}
	return nil
}

// Apply is ApplyTo for a directory on disk. No link can lead the change out of it.
func (c Change) Apply(dir string) error {
	root, err := os.OpenRoot(dir)
	if err == nil {
		err = errors.Join(c.ApplyTo(directory{root}), root.Close())
	}
	if err != nil {
		return fmt.Errorf("%s: %w", c.Range, err)
	}
	return nil
}

func (c Change) edit(w Workspace) error {
	old, err := w.Read(c.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return errors.New("there is no such file; a write block makes one")
	} else if err != nil {
		return err
	}
	text, err := c.edited(old)
	if err != nil || text == old {
		return err
	}
	return w.Write(c.Path, text, false)
}

// edited returns a file's text with an edit made.
func (c Change) edited(text string) (string, error) {
	from, to := c.Old, c.New
	if strings.Contains(text, "\r\n") && !strings.Contains(from+to, "\r") {
		from, to = strings.ReplaceAll(from, "\n", "\r\n"), strings.ReplaceAll(to, "\n", "\r\n")
	}
	switch count := strings.Count(text, from); {
	case strings.Contains(text, to) && (count == 0 || strings.Contains(to, from)):
		return text, nil // already made
	case count != 1:
		return "", fmt.Errorf("the old text must occur once, and it occurs %d times", count)
	}
	return strings.Replace(text, from, to, 1), nil
}

// A directory is a Workspace on disk.
type directory struct{ *os.Root }

func (d directory) Read(name string) (string, error) {
	data, err := d.ReadFile(name)
	return string(data), err
}

func (d directory) Write(name, text string, executable bool) error {
	if err := d.MkdirAll(path.Dir(name), 0o777); err != nil {
		return err
	}
	if err := d.WriteFile(name, []byte(text), 0o666); err != nil || !executable {
		return err
	}
	return d.Chmod(name, 0o755)
}
