package getcmd

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"dzplan/internal/atomicfile"
	"dzplan/internal/modules"
	"dzplan/internal/safetext"
)

// get makes sure that a module is pinned and that its files are in the cache.
func (g *getter) get(ctx context.Context, m modules.Module) error {
	old, pinned := g.lock[m]
	if !pinned && g.locked {
		return fmt.Errorf("it is not pinned; run `dzplan get`, and commit %s", modules.LockFile)
	}
	r, err := newRemote(g.root, m)
	if err != nil {
		return err
	}
	defer r.close()
	if pinned && !g.update {
		return g.restore(ctx, r, old)
	}

	pin, err := r.resolve(ctx)
	if err != nil {
		return err
	}
	if pinned && pin.Commit == old.Commit && old.Verify(g.root) == nil {
		pin.Digest = old.Digest
	} else {
		pin.Digest, err = g.download(ctx, r, pin)
	}
	if err != nil {
		return err
	}
	g.lock[m] = pin
	switch {
	case !pinned:
		g.print(pin, "fetched")
	case pin.Commit != old.Commit:
		g.print(pin, "updated from "+short(old.Commit)+" to")
	default:
		g.print(pin, "up to date at")
	}
	return nil
}

// restore keeps a pin as it is. It fetches the pinned files if the cache lacks them.
func (g *getter) restore(ctx context.Context, r *remote, pin modules.Pin) error {
	cacheErr := pin.Verify(g.root)
	now, err := r.resolve(ctx)
	switch {
	case err != nil && (cacheErr == nil || errors.Is(err, errNoSuchRef)): // the pinned commit is all that is needed
		g.note(pin.Module, "cannot check whether it has moved: "+err.Error())
	case err != nil:
		return err
	case now.Commit != pin.Commit && pin.Tag:
		return fmt.Errorf("the tag %s has moved from %s to %s\n"+
			"Run `dzplan get --update` to accept that, or write ?ref=%s to keep the old files",
			pin.Ref, short(pin.Commit), short(now.Commit), pin.Commit)
	case now.Commit != pin.Commit:
		g.note(pin.Module, "the branch is now at "+short(now.Commit)+"; `dzplan get --update` pins that")
	}
	if cacheErr == nil {
		g.print(pin, "pinned at")
		return nil
	}
	if _, err := g.download(ctx, r, pin); err != nil {
		return err
	}
	if errors.Is(cacheErr, modules.ErrAltered) {
		g.print(pin, "replaced an altered copy with")
	} else {
		g.print(pin, "fetched")
	}
	return nil
}

// download puts the files of a pin's commit in the cache, and returns their digest.
// If the pin has a digest, they must match it.
func (g *getter) download(ctx context.Context, r *remote, pin modules.Pin) (string, error) {
	if err := makeCache(g.root); err != nil {
		return "", err
	}
	// Beside the final directory, so that a rename makes all the files appear at once.
	temp, err := os.MkdirTemp(modules.CacheDir(g.root), ".new-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(temp)
	omitted, err := r.extract(ctx, pin.Commit, temp)
	if err != nil {
		return "", err
	}
	for _, reason := range omitted {
		g.note(pin.Module, reason)
	}
	digest, err := modules.Digest(temp)
	if err != nil {
		return "", err
	}
	if pin.Digest != "" && pin.Digest != digest {
		return "", fmt.Errorf("the files of commit %s do not match the digest in %s\n"+
			"Restore that file from version control, or run `dzplan get --update`", short(pin.Commit), modules.LockFile)
	}
	pin.Digest = digest
	if errors.Is(pin.Verify(g.root), modules.ErrAltered) {
		if err := os.RemoveAll(pin.Dir(g.root)); err != nil {
			return "", err
		}
	}
	if err := os.Rename(temp, pin.Dir(g.root)); err != nil && pin.Verify(g.root) != nil { // another get may have come first
		return "", err
	}
	return digest, nil
}

func makeCache(root string) error {
	dir := modules.CacheDir(root)
	ignore := filepath.Join(filepath.Dir(dir), ".gitignore")
	if _, err := os.Stat(ignore); errors.Is(err, fs.ErrNotExist) {
		if err := atomicfile.Write(ignore, []byte("*\n")); err != nil {
			return err
		}
	}
	return atomicfile.MakeDir(dir)
}

func (g *getter) print(pin modules.Pin, action string) {
	fmt.Fprintf(g.Out, "%s: %s %s\n", safetext.Line(pin.String()), action, short(pin.Commit))
}

func (g *getter) note(m modules.Module, text string) {
	fmt.Fprintln(g.Err, safetext.Block("note: "+m.String()+": "+text))
}

func short(commit string) string { return commit[:12] }
