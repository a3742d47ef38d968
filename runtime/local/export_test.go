package local_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha1"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/runtime/local"
	"dzplan/runtime/run"
	"dzplan/test/testenv"
)

// storedArchive is a run that paused in a workspace, after a commit and an edit of
// the checkout. Never make it again: users have archives in this format.
const storedArchive = "testdata/run-archive-1.tar.gz"

func emptyProject(t *testing.T) (root string, host *local.Host) {
	root = testenv.Repo(t)
	return root, local.New(root, local.Options{Environ: testenv.Sandbox(t, testenv.Tools(t))})
}

func TestAStoredArchiveResumes(t *testing.T) {
	t.Parallel()
	root, host := emptyProject(t)
	archive, err := os.ReadFile(storedArchive)
	require.NoError(t, err)
	id, err := host.Import(t.Context(), bytes.NewReader(archive))
	require.NoError(t, err)

	changes := run.Changes{Restore: true, Answers: []run.Answer{{Pause: "go", Text: "yes"}}}
	result, err := host.Resume(t.Context(), run.Resume{ID: id, Changes: changes})
	require.NoError(t, err)
	require.Equal(t, run.Completed, result.Status, "%+v", result)
	for name, want := range map[string]string{"first.txt": "first\n", "f.txt": "start\ndirect\n", "second.txt": "made\n"} {
		got, err := os.ReadFile(filepath.Join(root, name))
		require.NoError(t, err)
		assert.Equal(t, want, string(got))
	}
}

type entry struct {
	tar.Header
	content string
}

func file(name, content string) entry {
	return entry{tar.Header{Name: name, Size: int64(len(content))}, content}
}

func storedEntries(t *testing.T) (entries []entry) {
	f, err := os.Open(storedArchive)
	require.NoError(t, err)
	defer f.Close()
	compressed, err := gzip.NewReader(f)
	require.NoError(t, err)
	for r := tar.NewReader(compressed); ; {
		header, err := r.Next()
		if errors.Is(err, io.EOF) {
			return entries
		}
		require.NoError(t, err)
		content, err := io.ReadAll(r)
		require.NoError(t, err)
		entries = append(entries, file(header.Name, string(content)))
	}
}

func pack(t *testing.T, entries []entry) []byte {
	var out bytes.Buffer
	compressed := gzip.NewWriter(&out)
	w := tar.NewWriter(compressed)
	for _, e := range entries {
		require.NoError(t, w.WriteHeader(&e.Header))
		_, err := io.WriteString(w, e.content)
		require.NoError(t, err)
	}
	_ = w.Close() // an entry may claim more bytes than it has
	require.NoError(t, compressed.Close())
	return out.Bytes()
}

// packWithTreeEntry returns a git pack with a tree that has a file of that name.
func packWithTreeEntry(t *testing.T, name string) string {
	root := testenv.Repo(t)
	git := func(input string, args ...string) string {
		cmd := exec.Command("git", args...)
		cmd.Dir = root
		cmd.Env = testenv.Sandbox(t, testenv.Tools(t))
		cmd.Stdin = strings.NewReader(input)
		out, err := cmd.Output()
		require.NoError(t, err)
		return string(out)
	}
	git("", "hash-object", "-w", "--stdin")
	blob := sha1.Sum([]byte("blob 0\x00"))
	tree := git("100644 "+name+"\x00"+string(blob[:]), "hash-object", "-w", "-t", "tree", "--literally", "--stdin")
	return git(tree, "pack-objects", "--revs", "--stdout")
}

func TestImportRefusesABadArchive(t *testing.T) {
	t.Parallel()
	good := storedEntries(t)
	with := func(e entry) []byte { return pack(t, append(slices.Clone(good), e)) }
	replacing := func(e entry) []byte {
		entries := slices.Clone(good)
		entries[slices.IndexFunc(entries, func(old entry) bool { return old.Name == e.Name })] = e
		return pack(t, entries)
	}
	manifest := func(format, id string) []byte {
		text, err := json.Marshal(map[string]string{"format": format, "run": id})
		require.NoError(t, err)
		return replacing(file("manifest.json", string(text)))
	}
	whole := pack(t, good)
	for _, c := range []struct {
		archive []byte
		want    string
	}{
		{[]byte("text"), "not a run's archive"},
		{whole[:len(whole)/2], "unexpected EOF"},
		{whole[:len(whole)-4], "unexpected EOF"},
		{pack(t, good[:len(good)-1]), "no trees.pack"},
		{manifest("dzplan-run-archive/2", "stored"), "use a newer one"},
		{manifest("dzplan-run-archive/1", "../../escaped"), "cannot be a run's id"},
		{manifest("dzplan-run-archive/1", "other"), "no journal of run other"},
		{with(file("run/../../../../escaped", "")), "not a file of a run"},
		{with(file("escaped", "")), "not a file of a run"},
		{with(file("run/workspaces/w.json", "{}")), "not a file of a run"},
		{with(file("run/calls/c.json", "{}")), "not a file of a run"},
		{with(file("run/control", "/elsewhere/dzplan-1/control.sock")), "not a file of a run"},
		{with(file("run/journal.jsonl", "")), "repeats another entry"},
		{with(file("run/journal.jsonl/escaped", "")), "not a usable name"},
		{with(file("run/deliveries/x.json", `{"version":1,"record":{"key":"../../escaped"}}`)), "name of a delivery"},
		{with(entry{Header: tar.Header{Name: "run/link", Typeflag: tar.TypeSymlink, Linkname: ".."}}), "not a regular file"},
		{with(entry{Header: tar.Header{Name: "run/huge", Size: 5 << 30}}), "4 GiB"},
		{replacing(file("run/journal.jsonl", "damaged\n")), "checksum"},
		{replacing(file("trees.pack", packWithTreeEntry(t, "harmless"))), "lacks the snapshot"},
		{replacing(file("trees.pack", packWithTreeEntry(t, ".."))), "hasDotdot"},
	} {
		root, host := emptyProject(t)
		_, err := host.Import(t.Context(), bytes.NewReader(c.archive))
		require.ErrorContains(t, err, c.want)
		runs, _ := os.ReadDir(filepath.Join(root, ".dzplan", "runs"))
		assert.Empty(t, runs, c.want)
		assert.NoFileExists(t, filepath.Join(root, "escaped"))
	}
}
