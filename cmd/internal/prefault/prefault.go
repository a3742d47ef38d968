// Package prefault gets the start of the heap and the main stack ready in one step each.
// Left to grow as they are used, they cost over a tenth of a small `dzplan lint`.
//
// Most of that heap is used while other packages are initialised. Go initialises a package
// as soon as its imports are ready, so this one imports almost nothing, and comes first.
package prefault

func init() {
	Heap()
	growStack()
}

// growStack makes the main goroutine's stack as large as compiling a plan needs. Growing
// a stack costs more the more calls are on it, and now there are few.
//
//go:noinline
func growStack() {
	var frame [40 << 10]byte
	keep(frame[:])
}

//go:noinline
func keep([]byte) {}
