package snapshot

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"dzplan/internal/glob"
	"dzplan/internal/secrets"
	"dzplan/runtime/internal/git"
)

// A SecretFilter says what must not leave this machine.
type SecretFilter struct {
	Allow    []string               // globs of files that may gain what looks like a credential
	Contains func(text []byte) bool // reports whether text holds a secret that is known; may be nil
}

// Find returns the places where changes add a credential or a known secret.
func (filter SecretFilter) Find(ctx context.Context, o git.Objects, changes []git.Change) ([]string, error) {
	places, err := newCredentials(ctx, o, changes, filter.Allow)
	if err != nil || filter.Contains == nil {
		return places, err
	}
	blobs := o.Reader(ctx)
	defer blobs.Close()
	hasSecret := func(e git.Entry) (found bool) {
		if e.Exists() && e.Mode != git.Submodule && err == nil {
			err = readWindows(blobs, e.ID, func(text []byte, _ int) { found = found || filter.Contains(text) })
		}
		return found
	}
	for _, c := range changes {
		if !c.Old.Exists() && filter.Contains([]byte(c.Path)) {
			places = append(places, "the name of a new file (a secret from the environment)")
		} else if hasSecret(c.New) && !hasSecret(c.Old) {
			places = append(places, fmt.Sprintf("%q (a secret from the environment)", c.Path))
		}
	}
	return places, err
}

// A credential is one that was found in a changed file.
type credential struct {
	where string
	value []byte
}

// newCredentials returns the places where changes add a credential that none of the
// changed files had before. So an existing one may be moved, or its file edited.
func newCredentials(
	ctx context.Context, o git.Objects, changes []git.Change, allow []string,
) (places []string, _ error) {
	changes = slices.DeleteFunc(slices.Clone(changes), func(c git.Change) bool {
		return c.Old.Mode == git.Submodule || c.New.Mode == git.Submodule
	})
	blobs := o.Reader(ctx)
	defer blobs.Close()
	var found []credential
	for _, c := range changes {
		if !c.New.Exists() || c.New.ID == c.Old.ID || glob.Match(allow, c.Path) {
			continue
		}
		err := readWindows(blobs, c.New.ID, func(text []byte, linesBefore int) {
			for _, f := range secrets.Find(c.Path, text) {
				where := fmt.Sprintf("%q line %d (%s)", c.Path, linesBefore+f.Line, f.Rule)
				found = append(found, credential{where, bytes.Clone(text[f.Start:f.End])})
			}
		})
		if err := errors.Join(err, ctx.Err()); err != nil {
			return nil, err
		}
	}
	for _, c := range changes {
		if len(found) == 0 || !c.Old.Exists() {
			continue
		}
		err := readWindows(blobs, c.Old.ID, func(text []byte, _ int) {
			found = slices.DeleteFunc(found, func(c credential) bool { return bytes.Contains(text, c.value) })
		})
		if err != nil {
			return nil, err
		}
	}
	for _, c := range found {
		places = append(places, c.where)
	}
	return slices.Compact(places), nil
}

// readWindows calls use with pieces of a blob that overlap by more than the length of any credential.
// A piece of a UTF-16 file is also passed without its zero bytes, which leaves any ASCII in it readable.
func readWindows(r git.Reader, id string, use func(text []byte, linesBefore int)) error {
	const size, overlap = 1 << 20, 32 << 10
	return r.Open(id, func(blob io.Reader) error {
		var window bytes.Buffer
		isUTF16 := false
		for lines := 0; ; {
			_, err := io.CopyN(&window, blob, size)
			if err != nil && !errors.Is(err, io.EOF) {
				return err
			}
			text := window.Bytes()
			use(text, lines)
			isUTF16 = isUTF16 || bytes.HasPrefix(text, []byte("\xff\xfe")) || bytes.HasPrefix(text, []byte("\xfe\xff"))
			if isUTF16 {
				use(bytes.ReplaceAll(text, []byte{0}, nil), lines)
			}
			if err != nil {
				return nil //nolint:nilerr // the end of the blob
			}
			lines += bytes.Count(window.Next(window.Len()-overlap), []byte("\n"))
		}
	})
}
