package recordfile

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/test/testenv"
)

func TestStoredFormat(t *testing.T) {
	file := filepath.Join(t.TempDir(), "record.json")
	missing, err := Read[[]string](file)
	require.NoError(t, err)
	assert.Nil(t, missing)

	require.NoError(t, Write(file, &[]string{"a"}))
	data, err := os.ReadFile(file)
	require.NoError(t, err)
	assert.JSONEq(t, `{"version": 1, "record": ["a"]}`, string(data))

	for content, message := range map[string]string{
		`{"version": 2, "record": []}`: "is in format 2",
		`{"version": 1}`:               "is damaged",
		`{"version": 1, "rec`:          "is damaged",
	} {
		testenv.WriteFile(t, file, content)
		_, err := Read[[]string](file)
		assert.ErrorContains(t, err, message)
	}

	require.NoError(t, os.Truncate(file, maxSize+1))
	_, err = Read[[]string](file)
	assert.ErrorContains(t, err, "over the limit of 1 GiB")
}

// A stored run finds its records by these names.
func TestSlug(t *testing.T) {
	assert.Equal(t, "fix-0-Work-5aa4da81", Slug("fix[0].Work"))
}
