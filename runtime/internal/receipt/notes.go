package receipt

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"
	"strconv"
	"strings"

	"dzplan/runtime/internal/git"
)

// Ref holds the notes.
const Ref = "refs/notes/dzplan"

// Anyone who can push may write notes, and git compresses them, so their size in a clone is no bound.
const (
	maxListingSize = 64 << 20
	maxTotalSize   = 1 << 30
	maxWarnings    = 10
)

// Store adds a line from [Build] to a commit's note, in place of any earlier receipt of the same run.
// The caller keeps other writers away.
func Store(ctx context.Context, r *git.Repository, commit, line string) error {
	added, err := parse([]byte(line))
	if err != nil {
		return err
	}
	old := &limitedBuffer{limit: maxNoteSize}
	err = r.Pipe(ctx, nil, old, "notes", "--ref="+Ref, "show", commit)
	if err != nil && !old.full && git.ExitCode(err) != 1 { // 1 means that there is no note
		return err
	}
	var note strings.Builder
	for earlier := range lines(old.data) {
		if other, err := parse(earlier); err != nil || !other.sameRun(added) {
			fmt.Fprintf(&note, "%s\n", earlier)
		}
	}
	fmt.Fprintln(&note, line)
	if old.full || note.Len() > maxNoteSize {
		return fmt.Errorf("the note on %.12s would be over the limit of %d MiB; attest another commit, "+
			"or split the change among several runs", commit, maxNoteSize>>20)
	}
	blob, err := r.RunWithInput(ctx, note.String(), "hash-object", "-w", "--stdin")
	if err != nil {
		return err
	}
	_, err = r.WithIdentity(ctx).Run(ctx, "notes", "--ref="+Ref, "add", "--force", "-C", blob, commit)
	return err
}

// lines yields the lines of a note that are not blank.
func lines(note []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for line := range bytes.Lines(bytes.TrimPrefix(note, []byte("\uFEFF"))) {
			line = bytes.TrimSpace(line)
			if len(line) > 0 && !yield(line) {
				return
			}
		}
	}
}

// A limitedBuffer fails a write that would take it over its limit.
type limitedBuffer struct {
	data  []byte
	limit int
	full  bool
}

func (b *limitedBuffer) Write(p []byte) (int, error) {
	if len(b.data)+len(p) > b.limit {
		b.full = true
		return 0, errors.New("too much output")
	}
	b.data = append(b.data, p...)
	return len(p), nil
}

type note struct {
	commit, blob string
	size         int64
}

// listNotes returns each distinct note once.
func listNotes(ctx context.Context, g git.Runner) ([]note, error) {
	tree, err := g.Resolve(ctx, Ref+"^{tree}")
	if tree == "" {
		return nil, err
	}
	// With -t a tree of nothing but trees also reaches the limit.
	listing := &limitedBuffer{limit: maxListingSize}
	err = g.Pipe(ctx, nil, listing, "ls-tree", "-r", "-t", "-l", "-z", tree)
	if listing.full {
		return nil, fmt.Errorf("%s has too many entries to read; remove those that are not needed", Ref)
	} else if err != nil {
		return nil, err
	}
	var notes []note
	seen := map[string]bool{}
	for _, record := range git.Records(string(listing.data)) {
		header, name, _ := strings.Cut(record, "\t")
		f := strings.Fields(header) // "mode type id size"
		if len(f) != 4 || f[1] != "blob" || seen[f[2]] {
			continue
		}
		seen[f[2]] = true
		size, err := strconv.ParseInt(f[3], 10, 64)
		if err != nil {
			return nil, fmt.Errorf("the repository lacks part of %s; fetch it again", Ref)
		}
		notes = append(notes, note{commit: strings.ReplaceAll(name, "/", ""), blob: f[2], size: size})
	}
	return notes, nil
}

// checkTotalSize counts only the notes that are small enough to be read.
func checkTotalSize(notes []note) error {
	var total int64
	for _, n := range notes {
		if n.size <= maxNoteSize {
			total += n.size
		}
	}
	if total > maxTotalSize {
		return fmt.Errorf("the notes in %s are over the limit of %d MiB; remove those that are not needed", Ref, maxTotalSize>>20)
	}
	return nil
}

// readAll calls use with every receipt in the repository, and returns warnings about what
// it skipped. It starts the same few git processes however many notes there are.
func readAll(ctx context.Context, g git.Runner, use func(*receipt)) (warnings []string, _ error) {
	notes, err := listNotes(ctx, g)
	if err != nil {
		return nil, err
	}
	if err := checkTotalSize(notes); err != nil {
		return nil, err
	}
	skipped := 0
	warn := func(n note, why error) {
		skipped++
		if skipped <= maxWarnings {
			warnings = append(warnings, fmt.Sprintf("skipped all or part of the note on %.12s: %v", n.commit, why))
		}
	}
	blobs := git.Objects{Runner: g}.Reader(ctx)
	defer blobs.Close()
	for _, n := range notes {
		if n.size > maxNoteSize {
			warn(n, fmt.Errorf("it is over the limit of %d MiB", maxNoteSize>>20))
			continue
		}
		content, err := blobs.Bytes(n.blob)
		if err != nil {
			return nil, fmt.Errorf("reading the note on %.12s: %w", n.commit, err)
		}
		if err := parseNote(content, use); err != nil {
			warn(n, err)
		}
	}
	if skipped > maxWarnings {
		warnings = append(warnings, fmt.Sprintf("skipped all or part of %d more notes", skipped-maxWarnings))
	}
	return warnings, nil
}

// parseNote calls use with each receipt of a note, and returns the error of the first line that is none.
func parseNote(note []byte, use func(*receipt)) (first error) {
	for line := range lines(note) {
		r, err := parse(line)
		if err == nil {
			use(r)
		} else if first == nil {
			first = err
		}
	}
	return first
}
