package local

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"

	"dzplan/internal/atomicfile"
	"dzplan/runtime/internal/archive"
	"dzplan/runtime/internal/deliver"
	"dzplan/runtime/internal/journal"
	"dzplan/runtime/internal/perform"
	"dzplan/runtime/internal/snapshot"
	"dzplan/runtime/internal/validate"
	"dzplan/runtime/internal/workdir"
	"dzplan/runtime/run"
)

// ExportOptions adjust [Host.Export].
type ExportOptions struct {
	// AllowSecrets exports a run even if its snapshots have a credential that is not committed.
	AllowSecrets bool
}

// Export writes an archive from which [Host.Import] recreates a run in another
// project. The run must not be running, and can still be resumed here.
func (h *Host) Export(ctx context.Context, id string, w io.Writer, opts ExportOptions) error {
	f, err := h.reopen(id)
	if err != nil {
		return err
	}
	defer f.release()
	if err := h.export(ctx, f, w, opts); err != nil {
		return validate.AsFailure(run.HostFailed, err)
	}
	return nil
}

func (h *Host) export(ctx context.Context, f *directory, w io.Writer, opts ExportOptions) error {
	store, err := h.trees(f)
	if err != nil {
		return err
	}
	defer store.Close()
	if err := errors.Join(store.SnapshotWorktrees(ctx), deliver.New(store).SaveCommits(ctx)); err != nil {
		return err
	}
	config := perform.Config{RunDir: f.dir, Salt: f.history.Opened.Salt, Program: f.pin.Program, Environ: h.environ}
	config.Secrets, _ = validate.Secrets(f.pin.Program.Plan, h.environ) // one that is not set cannot be looked for
	if err := perform.SaveKilledCalls(ctx, config); err != nil {
		return err
	}
	if !opts.AllowSecrets {
		if err := refuseSecrets(ctx, f, store, config.Screen()); err != nil {
			return err
		}
	}
	scratch, err := store.Objects().TempDir()
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	pack := filepath.Join(scratch, "pack")
	if err := atomicfile.Create(pack, func(out *os.File) error { return store.WritePack(ctx, out) }); err != nil {
		return err
	}
	return archive.Write(w, f.id, f.dir, pack)
}

// refuseSecrets checks the snapshots, which unlike the run's logs are not redacted.
func refuseSecrets(ctx context.Context, f *directory, store *snapshot.Store, filter snapshot.SecretFilter) error {
	places, err := store.UncommittedSecrets(ctx, filter)
	if err != nil || len(places) == 0 {
		return err
	}
	return run.Failf(run.SecretInPatch, "the snapshots of run %s have what looks like a credential in %s; "+
		"add --allow-secrets if the archive may hold that", f.id, workdir.JoinLimited(places))
}

// Import adds the run in an archive to the project, and returns its id. It refuses an
// id that is taken, and changes none of the project's files.
func (h *Host) Import(ctx context.Context, r io.Reader) (id string, err error) {
	if err := validate.Machine(); err != nil {
		return "", err
	}
	in, err := archive.NewReader(r)
	if err != nil {
		return "", err
	}
	if err := validate.ID(in.ID); err != nil {
		return "", archive.Damaged(err)
	}
	f, err := h.create(in.ID, "")
	if err != nil {
		return "", err
	}
	defer f.release()
	if err := h.unpack(ctx, in, f); err != nil {
		_ = os.RemoveAll(f.dir) // it has no journal, so it is no run
		return "", validate.AsFailure(run.HostFailed, err)
	}
	return f.id, nil
}

// unpack fills the directory of a new run. The journal comes last, so that a crash leaves no run that seems whole.
func (h *Host) unpack(ctx context.Context, in *archive.Reader, f *directory) error {
	store, err := h.trees(f) // which keeps `clean` from pruning the new snapshots
	if err != nil {
		return err
	}
	defer store.Close()
	scratch, err := store.Objects().TempDir()
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	unpacked := filepath.Join(scratch, f.id)
	packFile := unpacked + ".pack"
	if err := in.Unpack(unpacked, packFile); err != nil {
		return err
	}
	if err := h.checkUnpacked(f.id, unpacked); err != nil {
		return archive.Damaged(err)
	}
	pack, err := os.Open(packFile)
	if err != nil {
		return err
	}
	defer pack.Close()
	if err := store.ReadPack(ctx, pack, unpacked); err != nil {
		return archive.Damaged(err)
	}

	entries, err := os.ReadDir(unpacked)
	if err != nil {
		return err
	}
	move := func(name string) error {
		target := filepath.Join(f.dir, name)
		return errors.Join(os.RemoveAll(target), os.Rename(filepath.Join(unpacked, name), target))
	}
	for _, entry := range entries {
		if entry.Name() != journal.Name {
			err = errors.Join(err, move(entry.Name()))
		}
	}
	if err = errors.Join(err, atomicfile.SyncDir(f.dir)); err != nil {
		return journal.StorageError(err)
	}
	return journal.StorageError(errors.Join(move(journal.Name), atomicfile.SyncDir(f.dir)))
}

// checkUnpacked reads a run's records as a resume would.
func (h *Host) checkUnpacked(id, dir string) error {
	f := &directory{host: h, id: id, dir: dir, reader: journal.NewLazyReader(dir)}
	if err := f.reader.Read(f.history.Add); err != nil {
		return err
	}
	if !f.history.Begun() || f.history.Settings.ID != id {
		return errors.New("it has no journal of run " + id)
	}
	if _, err := journal.ReadPin(dir, f.history.Digest); err != nil {
		return err
	}
	return deliver.CheckRecords(dir)
}
