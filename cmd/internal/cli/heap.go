package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"sync"

	"dzplan/cmd/internal/prefault"
)

// prepareHeap lets the heap grow to 32 MB, not 4, before the collector
// first runs. Most commands have ended by then, and the rest go on as usual.
var prepareHeap = sync.OnceFunc(func() {
	prefault.Heap() // initialisation may have moved on to a new chunk
	if os.Getenv("GOGC") != "" {
		return
	}
	usual := debug.SetGCPercent(800)
	runtime.AddCleanup(new([64]byte), func(percent int) { debug.SetGCPercent(percent) }, usual)
})
