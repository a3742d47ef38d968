package git

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWriterStoresSmallAndLargeBlobs(t *testing.T) {
	o := ObjectsIn(t.TempDir(), os.Environ())
	require.NoError(t, o.Create())
	w := o.Writer(t.Context())
	defer w.Close()
	contents := map[string]string{"a-small": "1\r\n", "b-large": strings.Repeat("1\r\n", minLooseSize)}
	var changes []Change
	for _, name := range []string{"a-small", "b-large"} {
		text := contents[name]
		size := int64(len(text))
		_, whole, err := w.WriteBlob(strings.NewReader(text[1:]), size)
		require.NoError(t, err)
		assert.False(t, whole, "%s has shrunk", name)
		id, whole, err := w.WriteBlob(strings.NewReader(text+"grown"), size)
		require.NoError(t, err)
		assert.True(t, whole, name)
		changes = append(changes, Change{Path: name, New: Entry{Regular, id}})
	}
	large := changes[1].New.ID
	assert.FileExists(t, filepath.Join(o.Dir, "objects", large[:2], large[2:]), "it does not pass through a pack")

	tree, err := w.WriteTree(EmptyTree, changes)
	require.NoError(t, err)
	files, err := o.ListTree(t.Context(), string(tree))
	require.NoError(t, err)
	blobs := o.Reader(t.Context())
	defer blobs.Close()
	stored := map[string]string{}
	for _, f := range files {
		text, err := blobs.Bytes(f.ID)
		require.NoError(t, err)
		stored[f.Path] = string(text)
	}
	assert.True(t, assert.ObjectsAreEqual(contents, stored))
}
