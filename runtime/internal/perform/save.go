package perform

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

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
	// A model may have chosen the path, and a git hook is a program.
	if snapshot.Reserved(effect.FileName(filepath.ToSlash(inside))) {
		return out, run.Failf(run.PathEscape, "%q is in .git or .dzplan; save the file elsewhere", s.Path)
	}
	out.Before, err = h.trees.Snapshot(h.ctx, h.Workspace)
	if err != nil {
		return out, err
	}
	if err = writeInPlace(target, h.secrets.reveal(s.Text)); err != nil {
		err = asFailure(fmt.Errorf("cannot write %q: %w", s.Path, err))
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
