// Package layout has only tests, which check the structure of the code: which
// package may import which, which may know about stage kinds and vendors, what is
// exported, and on which systems it builds.
package layout
