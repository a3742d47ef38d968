//go:build unix

package crash

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"dzplan/runtime/run"
)

// limitFiles stands in for a full disk with a limit on the size of any one file.
func (c *campaign) limitFiles(t *testing.T) {
	for n := 1; n <= disks(); n++ {
		c.try(t, "limit", n, func(tr *trial, r *rand.Rand) {
			const block = 512
			limit := fmt.Sprintf(`ulimit -f %d; exec "$@"`, 1+r.IntN(tr.journalSize/block))
			tr.noteFullDisk(tr.sitAs(tr.command("/bin/sh", append([]string{"-c", limit, "sh", tr.dzplan}, tr.goOn()...)...)))
		})
	}
}

// noteFullDisk requires that a run has stopped cleanly, and has blamed no stage.
func (tr *trial) noteFullDisk(end ending) {
	if end.Status != run.Completed {
		require.Equal(tr, run.StorageFailed, end.Reason)
		tr.noteCrash()
	}
}
