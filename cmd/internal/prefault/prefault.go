// Package prefault has the kernel map the start of the heap in one step. Mapped a page
// at a time as it is first written, it costs a tenth of a small `dzplan lint`.
//
// Most of that heap is used while other packages are initialised. Go initialises a package
// as soon as its imports are ready, so this one imports almost nothing, and comes first.
package prefault

func init() { Heap() }
