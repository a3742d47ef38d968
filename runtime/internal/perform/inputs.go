package perform

import (
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"

	"dzplan/internal/vendors"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/drivers"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/proc"
	"dzplan/runtime/internal/prompt"
)

// callInputs is the [prompt.Store] of one call. Its files are in a temporary
// directory, away from the project and from the run's logs.
type callInputs struct {
	h            *handler
	ctx          context.Context
	hidden       []effect.FileName
	conversation string // the file in which it was stored, if it was
	temp         string // made at first need
	files        string // likewise, inside temp
	record       callRecord
}

// prepare fills in the request's prompt and files.
func (in *callInputs) prepare(c *effect.Call, req *backend.Request) (err error) {
	rest := *c
	files, err := in.attachFiles(&rest, req)
	if err != nil {
		return err
	}
	req.Prompt, in.hidden, err = prompt.Assemble(&rest, files, in, in.h.secrets.redactor(), vendors.HasTools(req.Backend.Protocol))
	if err != nil {
		return err
	}
	req.Files = in.files
	if req.Access == backend.Isolated {
		req.Dir, err = in.directory("empty")
	}
	return err
}

func (in *callInputs) Snapshot() (effect.Tree, error) {
	return in.h.trees.Snapshot(in.ctx, in.h.Workspace)
}

func (in *callInputs) Revision(name string) (effect.Tree, error) {
	return in.h.trees.Revision(in.ctx, in.h.Workspace, name)
}

func (in *callInputs) Diff(w io.Writer, from, to effect.Tree, selects func(effect.FileName) bool) error {
	return in.h.trees.Diff(in.ctx, w, from, to, selects)
}

func (in *callInputs) Binaries(from, to effect.Tree) ([]effect.FileChange, error) {
	return in.h.trees.Binaries(in.ctx, from, to)
}

func (in *callInputs) Read(content effect.Content, limit int64) ([]byte, error) {
	return in.h.trees.Read(in.ctx, content, limit)
}

func (in *callInputs) Attach(_, name string, write func(io.Writer) error) (path string, err error) {
	if in.files == "" {
		in.files, err = in.directory("files")
		if err != nil {
			return "", err
		}
	}
	path = filepath.Join(in.files, name)
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o400)
	if err != nil {
		return "", storageFailed(err)
	}
	return path, cmp.Or(write(f), storageFailed(f.Close()))
}

// directory makes an empty directory.
func (in *callInputs) directory(name string) (string, error) {
	if in.temp == "" {
		tmpdir := cmp.Or(proc.Getenv(in.h.cfg.Environ, "TMPDIR"), os.TempDir())
		parent, _ := filepath.Abs(tmpdir) // after an error it is "", which means the default
		temp, err := os.MkdirTemp(parent, "dzplan-call-")
		if err != nil {
			return "", storageFailed(err)
		}
		in.temp = resolve(temp, maxLinks) // a CLI's sandbox compares real paths
		in.record.Temp = in.temp
		in.record.save()
		// TMPDIR may lie inside the project, where these files must not count as a change.
		if err := os.WriteFile(filepath.Join(in.temp, ".gitignore"), []byte("*\n"), 0o600); err != nil {
			return "", storageFailed(err)
		}
	}
	dir := filepath.Join(in.temp, name)
	return dir, storageFailed(os.Mkdir(dir, 0o700))
}

// recordLeftovers lets a later invocation finish the driver's work, should this one be killed.
func (in *callInputs) recordLeftovers(l drivers.Leftovers) {
	if in.temp != "" { // without the digest, only the conversation is lost
		_ = os.WriteFile(filepath.Join(in.temp, secretsDigestFile), []byte(in.h.secrets.redactor().Digest(in.h.cfg.Salt)), 0o600)
	}
	in.record.Driver = l
	in.record.save()
}

func (in *callInputs) remove() { in.record.remove() }
