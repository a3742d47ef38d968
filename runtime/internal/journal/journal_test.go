package journal

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"dzplan/runtime/internal/history"
	"dzplan/runtime/run"
)

func record(text string) history.Record {
	return history.Record{Facts: []history.Fact{{Stage: "s", Ended: &history.Ended{State: history.OK, Text: text}}}}
}

func texts(r *Reader) (got []string, err error) {
	err = r.Read(func(rec history.Record) error {
		got = append(got, rec.Facts[0].Ended.Text)
		return nil
	})
	return got, err
}

// add appends records as a resumed run would, and returns the journal's bytes.
func add(t testing.TB, dir string, texts ...string) []byte {
	r := NewReader(dir)
	require.NoError(t, r.Read(func(history.Record) error { return nil }))
	w := r.Writer()
	for _, text := range texts {
		require.NoError(t, w.Append(record(text)))
	}
	require.NoError(t, w.Close())
	data, err := os.ReadFile(filepath.Join(dir, Name))
	require.NoError(t, err)
	return data
}

func put(t testing.TB, dir string, data []byte) {
	require.NoError(t, os.WriteFile(filepath.Join(dir, Name), data, 0o600))
}

func requireDamage(t *testing.T, dir, detail string) {
	t.Helper()
	_, err := texts(NewReader(dir))
	var failure *run.Failure
	require.ErrorAs(t, err, &failure)
	require.Equal(t, run.JournalDamaged, failure.Reason)
	require.Contains(t, failure.Detail, detail)
}

func TestCutAnywhereKeepsTheWholeRecordsAndGoesOn(t *testing.T) {
	dir := t.TempDir()
	all := []string{"one", "two\nlines"}
	data := add(t, dir, all...)
	for cut := range len(data) {
		put(t, dir, data[:cut])
		whole := bytes.Count(data[:cut+1], []byte("\n")) // a record needs no newline
		add(t, dir, "next")
		got, err := texts(NewReader(dir))
		require.NoError(t, err)
		require.Equal(t, append(slices.Clone(all[:whole]), "next"), got, "cut at %d", cut)
	}
}

func TestALastLineWithAHoleIsTorn(t *testing.T) {
	dir := t.TempDir()
	data := add(t, dir, "one", "two")
	clear(data[len(data)-60 : len(data)-10])
	put(t, dir, data)
	got, err := texts(NewReader(dir))
	require.NoError(t, err)
	require.Equal(t, []string{"one"}, got)
}

func TestEveryFlippedByteIsRefused(t *testing.T) {
	dir := t.TempDir()
	data := add(t, dir, "one", "two")
	for i := range data {
		for _, bit := range []byte{0x01, 0x20, data[i]} {
			flipped := slices.Clone(data)
			flipped[i] ^= bit
			put(t, dir, flipped)
			requireDamage(t, dir, "checksum")
		}
	}
}

func TestLinesOutOfPlaceAreRefused(t *testing.T) {
	dir := t.TempDir()
	l := bytes.SplitAfter(add(t, dir, "one", "two", "three"), []byte("\n"))
	newer, err := encodeLine(entry{Version: version + 1, N: 2}, "")
	require.NoError(t, err)
	for detail, lines := range map[string][][]byte{
		"line 1: it holds record 2": {l[1], l[2]},
		"line 2: it holds record 3": {l[0], l[2], l[1]},
		"line 3: it holds record 2": {l[0], l[1], l[1]},
		"line 2: it does not match": {l[0], l[1][:30], l[2]},
		"line 2: it is in format 2": {l[0], newer},
	} {
		put(t, dir, slices.Concat(lines...))
		requireDamage(t, dir, detail)
	}
}

func TestALargeRecordIsStoredByReference(t *testing.T) {
	dir := t.TempDir()
	large := strings.Repeat("é", maxInline)
	require.Less(t, len(add(t, dir, "one", large)), 400)
	got, err := texts(NewReader(dir))
	require.NoError(t, err)
	require.Equal(t, []string{"one", large}, got)

	file := filepath.Join(dir, recordFile(2))
	require.NoError(t, os.Truncate(file, maxInline))
	requireDamage(t, dir, "records/2.json: it does not match its checksum")
	require.NoError(t, os.Remove(file))
	requireDamage(t, dir, "line 2: its record is in records/2.json")
}

func TestAReaderFollowsAWriter(t *testing.T) {
	dir := t.TempDir()
	data := add(t, dir, "one", "two", "three")
	follower := NewReader(dir)
	var got []string
	for n := range len(data) + 1 {
		put(t, dir, data[:n])
		more, err := texts(follower)
		require.NoError(t, err)
		got = append(got, more...)
	}
	require.Equal(t, []string{"one", "two", "three"}, got)
}

func TestAnUnusedWriterLeavesATornLine(t *testing.T) {
	dir := t.TempDir()
	data := append(add(t, dir, "one"), `{"sum":"12`...)
	put(t, dir, data)
	require.Equal(t, data, add(t, dir))
}

func TestNoRecordFollowsOneThatWasLost(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "records"), nil, 0o600)) // in the directory's way
	w := NewReader(dir).Writer()
	require.NoError(t, w.Append(record("one")))
	require.ErrorContains(t, w.Append(record(strings.Repeat("x", maxInline))), "storage-failed")
	require.ErrorContains(t, w.Append(record("three")), "storage-failed")
	require.NoError(t, w.Close())
	got, err := texts(NewReader(dir))
	require.NoError(t, err)
	require.Equal(t, []string{"one"}, got)
}

// FuzzRead checks that whatever can be read can be appended to.
func FuzzRead(f *testing.F) {
	f.Add(add(f, f.TempDir(), "one", "two"))
	f.Add([]byte("\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		dir := t.TempDir()
		put(t, dir, data)
		if before, err := texts(NewReader(dir)); err == nil {
			add(t, dir, "next")
			after, err := texts(NewReader(dir))
			require.NoError(t, err)
			require.Equal(t, append(before, "next"), after)
		}
	})
}
