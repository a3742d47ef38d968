package perform

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/snapshot"
	"dzplan/runtime/run"
)

func (h *handler) Save(s *effect.Save) (out effect.SaveResult, _ error) {
	workspace, err := h.trees.Dir(h.Workspace)
	if err != nil {
		return out, err
	}
	if err := confine(workspace, s.Path); err != nil {
		return out, err
	}
	target := resolve(filepath.Join(workspace, s.Path), maxLinks)
	inside, err := filepath.Rel(resolve(workspace, maxLinks), target)
	if err != nil {
		return out, err
	}
	// Git runs its hooks and obeys its settings, and an agent can make a link.
	inside = filepath.ToSlash(inside)
	if snapshot.Reserved(effect.FileName(inside)) && (!s.TrustedPath || inside != s.Path) {
		return out, run.Failf(run.PathEscape,
			"%q is in .git or .dzplan, by a model's choice or through a symbolic link; save the file elsewhere", s.Path)
	}
	if s.NoLinks && !strings.EqualFold(inside, s.Path) { // Windows resolves a name to its case on disk
		return out, run.Failf(run.PathEscape, "%q leads to %q by a symbolic link, which a generated plan cannot follow", s.Path, inside)
	}
	out.Before, err = h.trees.Snapshot(h.ctx, h.Workspace)
	if err != nil {
		return out, err
	}
	err = writeInPlace(target, h.secrets.reveal(s.Text))
	switch {
	case diskIsFull(err):
		err = storageFailed(fmt.Errorf("cannot write %q: %w", s.Path, err))
	case err != nil: // the reason that std/save has always had
		err = run.Failf(run.CommandFailed, "cannot write %q: %v", s.Path, err)
	}
	return out, cmp.Or(err, h.recordChange(&out.TreeChange))
}

// writeInPlace keeps the permissions of a file that exists.
func writeInPlace(name, text string) error {
	if info, err := os.Stat(name); err == nil && !info.Mode().IsRegular() {
		return errors.New("it is a directory or a special file")
	}
	err := os.MkdirAll(filepath.Dir(name), 0o777)
	if err == nil {
		err = os.WriteFile(name, []byte(text), 0o666)
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err // no stored value holds an absolute path
	}
	return err
}
