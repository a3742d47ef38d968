// Package layout has only tests, which hold the shape of the code base: which
// package may import which, what is exported, and where it builds.
package layout
