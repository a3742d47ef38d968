package mock

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"
	"time"

	"dzplan/internal/sleep"
	"dzplan/runtime/backend"
)

// Play stands in for a driver on a stage's nth call: it waits, changes files
// and answers. The error is a fault in the script, which no retry would fix.
func (s *Script) Play(ctx context.Context, req backend.Request, name string, nth int) (backend.Reply, error) {
	r, err := s.Find(req.Stage, name, nth)
	if err != nil {
		return backend.Reply{}, err
	}
	_, _ = fmt.Fprintf(req.Log, "scripted reply to call %d, from %s\n", nth, s.File) // the log's owner sees a failure
	if fault := r.wait(ctx, req.Idle); fault != nil {
		return backend.Reply{Fault: fault}, nil
	}
	for _, c := range r.Changes {
		req.Progress(string(c.Op) + " " + c.Path)
		_, _ = fmt.Fprintf(req.Log, "%s %s\n", c.Op, c.Path)
		if err := c.Apply(req.Dir); err != nil {
			return backend.Reply{}, err
		}
	}
	return r.AnswerFrom(req.Backend, time.Now()), nil
}

// wait sits out the delay.
func (r *Reply) wait(ctx context.Context, idle time.Duration) *backend.Fault {
	if r.Delay == 0 {
		return nil
	}
	span, fault := r.Silence(idle)
	if !sleep.For(ctx, span) {
		return &backend.Fault{Class: backend.Failed, Detail: "the call was stopped"}
	}
	return fault
}

// Apply makes the change in dir, which no link can lead it out of. Making it
// twice is making it once, since replies repeat and interrupted calls run again.
func (c Change) Apply(dir string) error {
	root, err := os.OpenRoot(dir)
	if err == nil {
		err = errors.Join(c.apply(root), root.Close())
	}
	if err != nil {
		return fmt.Errorf("%s: cannot %s %q: %w", c.Range, c.Op, c.Path, err)
	}
	return nil
}

func (c Change) apply(root *os.Root) error {
	switch c.Op {
	case Delete:
		return root.RemoveAll(c.Path)
	case Edit:
		return c.edit(root)
	}
	if err := root.MkdirAll(path.Dir(c.Path), 0o777); err != nil {
		return err
	}
	if err := root.WriteFile(c.Path, []byte(c.New), 0o666); err != nil || !c.Executable {
		return err
	}
	return root.Chmod(c.Path, 0o755)
}

func (c Change) edit(root *os.Root) error {
	data, err := root.ReadFile(c.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return ErrNoFile
	} else if err != nil {
		return err
	}
	text, err := c.Edited(string(data))
	if err != nil || text == string(data) {
		return err
	}
	return root.WriteFile(c.Path, []byte(text), 0o666)
}

// ErrNoFile is why an edit of a missing file fails.
var ErrNoFile = errors.New("there is no such file; a write block makes one")

// Edited returns a file's text with an edit made.
func (c Change) Edited(text string) (string, error) {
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
