package drivers

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/internal/vendors"
)

func TestEachProtocolHasATranscript(t *testing.T) {
	archive, err := txtar.ParseFile("testdata/transcripts.txtar")
	require.NoError(t, err)
	files := map[string]string{}
	for _, f := range archive.Files {
		files[f.Name] = string(f.Data)
	}
	for protocol := range Builtin() {
		var got strings.Builder
		w := NewTranscript(protocol, &got)
		if protocol == vendors.DefaultProtocol {
			assert.Nil(t, w, "its log is plain text")
			continue
		}
		require.NotNil(t, w, "add %s to transcribers", protocol)
		require.Contains(t, files, protocol+".log")
		_, err := io.Copy(w, iotest.OneByteReader(strings.NewReader(files[protocol+".log"])))
		require.NoError(t, err)
		require.NoError(t, w.Close())
		assert.Equal(t, files[protocol+".want"], got.String(), protocol)
	}
}
