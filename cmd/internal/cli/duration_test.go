package cli

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestDurationsAreReadAsTheyAreWritten(t *testing.T) {
	for text, want := range map[string]string{"90": "1m30s", "0.25": "250ms", "600": "10m", "1h": "1h", "70m": "1h10m"} {
		var d, again Duration
		require.NoError(t, d.Set(text))
		require.Equal(t, want, d.String())
		require.NoError(t, again.Set(want))
		require.Equal(t, d, again)
	}
	for _, text := range []string{"", "0", "-1", "NaN", "1e30", "1 day"} {
		require.Error(t, new(Duration).Set(text), text)
	}
}
