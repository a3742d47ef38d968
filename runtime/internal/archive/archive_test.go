package archive

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/runtime/run"
	"dzplan/test/testenv"
)

func TestLimits(t *testing.T) {
	var many quota
	for range maxFiles {
		require.NoError(t, many.add(0))
	}
	require.ErrorContains(t, many.add(0), "200000 files")

	var large quota
	require.NoError(t, large.add(maxBytes))
	require.ErrorContains(t, large.add(1), "4 GiB")
}

func TestAManifestMayHave4KiB(t *testing.T) {
	for size, accepted := range map[int]bool{4 << 10: true, 4<<10 + 1: false} {
		var archive bytes.Buffer
		compressed := gzip.NewWriter(&archive)
		w := writer{tar: tar.NewWriter(compressed)}
		head := fmt.Sprintf("%*s", size, `{"format": "`+format+`", "run": "r"}`)
		require.NoError(t, w.add(manifestName, int64(size), strings.NewReader(head)))
		require.NoError(t, compressed.Close())
		_, err := NewReader(&archive)
		assert.Equal(t, accepted, err == nil, err)
	}
}

func TestFilesAboutOneMachineAreLeftOut(t *testing.T) {
	from := t.TempDir()
	for _, name := range []string{"journal.jsonl", "run.lock", "control", "calls/c.json", "traces/t", "workspaces/w.json"} {
		testenv.WriteFile(t, filepath.Join(from, name), "")
	}
	var archive bytes.Buffer
	require.NoError(t, Write(&archive, "r", from, filepath.Join(from, "journal.jsonl")))

	to := t.TempDir()
	require.NoError(t, unpackInto(to, archive.Bytes()))
	assert.Equal(t, []string{"a/b/pack", "a/b/run/journal.jsonl"}, filesIn(t, to))
}

// unpackInto unpacks some levels below dir, so that a file that escapes its run can be found.
func unpackInto(dir string, archive []byte) error {
	r, err := NewReader(bytes.NewReader(archive))
	if err != nil {
		return err
	}
	return r.Unpack(filepath.Join(dir, "a", "b", "run"), filepath.Join(dir, "a", "b", "pack"))
}

func filesIn(t *testing.T, dir string) (names []string) {
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			require.True(t, entry.Type().IsRegular(), name)
			names = append(names, name)
		}
		return err
	}))
	return names
}

// tarWith returns an archive with one more entry, uncompressed. It returns nil if tar cannot hold that entry.
func tarWith(name string, kind byte) []byte {
	var out bytes.Buffer
	w := writer{tar: tar.NewWriter(&out)}
	head := `{"format": "` + format + `", "run": "r"}`
	if w.add(manifestName, int64(len(head)), strings.NewReader(head)) != nil ||
		w.tar.WriteHeader(&tar.Header{Name: name, Typeflag: kind, Linkname: ".."}) != nil ||
		w.add(packName, 0, strings.NewReader("")) != nil || w.tar.Close() != nil {
		return nil
	}
	return out.Bytes()
}

// FuzzUnpack tries any bytes as a tar file, and any entry in a valid one, since a mutation rarely keeps a header's checksum.
func FuzzUnpack(f *testing.F) {
	for _, name := range []string{"run/logs/a[1]/1.stdout", "run/../escaped", "run//x", "run/" + strings.Repeat("é", 200)} {
		f.Add(tarWith(name, tar.TypeReg), name, byte(tar.TypeReg))
	}
	f.Add([]byte("text"), "run/link", byte(tar.TypeSymlink))
	f.Fuzz(func(t *testing.T, data []byte, name string, kind byte) {
		for _, entries := range [][]byte{data, tarWith(name, kind)} {
			var archive bytes.Buffer
			compressed, err := gzip.NewWriterLevel(&archive, gzip.NoCompression)
			require.NoError(t, err)
			_, err = compressed.Write(entries)
			require.NoError(t, err)
			require.NoError(t, compressed.Close())

			dir := t.TempDir()
			if err := unpackInto(dir, archive.Bytes()); err != nil {
				require.ErrorAs(t, err, new(*run.Failure))
			}
			for _, file := range filesIn(t, dir) {
				require.True(t, file == "a/b/pack" || strings.HasPrefix(file, "a/b/run/"), file)
			}
		}
	})
}
