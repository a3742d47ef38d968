package prefault

import (
	"runtime"
	"syscall"
	"unsafe"
)

const (
	chunkSize     = 4 << 20 // the Go runtime maps its heap in aligned chunks of this size
	populateWrite = 23      // MADV_POPULATE_WRITE
)

// probe is too large to reuse a span, so its address is where the used part of the heap ends.
var probe *[33 << 10]byte

// Heap maps the rest of the heap's current chunk, on another processor. It only gives advice,
// which changes no byte of memory, and which an older kernel refuses harmlessly.
func Heap() {
	if runtime.GOMAXPROCS(0) == 1 { // as in each reaper process
		return
	}
	probe = new([33 << 10]byte)
	used := uintptr(unsafe.Pointer(probe))
	go func() {
		_, _, _ = syscall.Syscall(syscall.SYS_MADVISE, used, chunkSize-used%chunkSize, populateWrite)
	}()
}
