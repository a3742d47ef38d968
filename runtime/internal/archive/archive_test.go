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

const validManifest = `{"format": "` + format + `", "run": "r"}`

// tarOf returns an uncompressed archive. Each line of entries is a tar type flag and then a name; those that tar cannot hold are left out.
func tarOf(t *testing.T, manifest, entries string) []byte {
	var out bytes.Buffer
	w := writer{tar: tar.NewWriter(&out)}
	require.NoError(t, w.add(manifestName, int64(len(manifest)), strings.NewReader(manifest)))
	for line := range strings.SplitSeq(entries, "\n") {
		if line != "" {
			_ = w.tar.WriteHeader(&tar.Header{Typeflag: line[0], Name: line[1:], Linkname: ".."})
		}
	}
	_ = w.add(packName, 0, strings.NewReader("")) // it fails after some refused headers
	_ = w.tar.Close()
	return out.Bytes()
}

// gzipOf resets one writer for each archive, since a new one takes longer than the rest of a fuzz run.
func gzipOf(t *testing.T, compressor *gzip.Writer, data []byte) []byte {
	var out bytes.Buffer
	compressor.Reset(&out)
	_, err := compressor.Write(data)
	require.NoError(t, err)
	require.NoError(t, compressor.Close())
	return out.Bytes()
}

func newCompressor() *gzip.Writer {
	compressor, _ := gzip.NewWriterLevel(nil, gzip.NoCompression) // the level is valid
	return compressor
}

func requireStaysInRun(t *testing.T, archive []byte) {
	dir := t.TempDir()
	if err := unpackInto(dir, archive); err != nil {
		require.ErrorAs(t, err, new(*run.Failure))
	}
	for _, file := range filesIn(t, dir) {
		require.True(t, file == "a/b/pack" || strings.HasPrefix(file, "a/b/run/"), file)
	}
}

func TestANameTooLongForTheDiskIsRefused(t *testing.T) {
	archive := gzipOf(t, newCompressor(), tarOf(t, validManifest, "0run/"+strings.Repeat("é", 200)))
	require.ErrorAs(t, unpackInto(t.TempDir(), archive), new(*run.Failure))
}

func TestADirectoryCannotTakeThePlaceOfALock(t *testing.T) {
	for _, name := range []string{"run/alive.lock/x", "run/control/x"} {
		archive := gzipOf(t, newCompressor(), tarOf(t, validManifest, "0"+name))
		require.ErrorContains(t, unpackInto(t.TempDir(), archive), "is not a file of a run")
	}
}

// FuzzUnpack tries a list of entries, with one byte of the tar file changed and its end cut off.
// It does not take the tar file itself: the fuzzer minimises each new input in time quadratic
// in its length, which for the smallest archive is longer than a whole run.
func FuzzUnpack(f *testing.F) {
	for _, entries := range []string{"0run/a[1]/b", "0run/../x", "0run//x", "0run/é", "2run/l\n0run/l/x", "0run/a\n0run/a/b"} {
		f.Add(entries, uint16(0), byte(0), uint16(0))
	}
	f.Add("0run/a", uint16(1030), byte(1), uint16(0))
	f.Add("0run/a", uint16(0), byte(0), uint16(1100))
	compressor := newCompressor()
	f.Fuzz(func(t *testing.T, entries string, position uint16, flip byte, cut uint16) {
		data := tarOf(t, validManifest, entries[:min(len(entries), 120)])
		data[int(position)%len(data)] ^= flip
		requireStaysInRun(t, gzipOf(t, compressor, data[:len(data)-int(cut)%len(data)]))
	})
}

func FuzzManifest(f *testing.F) {
	f.Add(validManifest)
	f.Add(`{"format": "x"}`)
	compressor := newCompressor()
	f.Fuzz(func(t *testing.T, manifest string) {
		manifest = manifest[:min(len(manifest), 64)] // see FuzzUnpack
		for _, archive := range [][]byte{[]byte(manifest), gzipOf(t, compressor, tarOf(t, manifest, ""))} {
			if _, err := NewReader(bytes.NewReader(archive)); err != nil {
				require.ErrorAs(t, err, new(*run.Failure))
			}
		}
	})
}
