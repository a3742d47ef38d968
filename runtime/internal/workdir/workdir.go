// Package workdir moves files between a directory and git objects, byte for byte.
//
// [StoreFiles] reads them, [Unpack] and [Write] write them, and [Merge] works out
// what to write so that a directory gains some patches. [Stage] and
// [NewScratchIndex] pass files through git's filters and line-end conversion.
// The package keeps no state between calls, and knows nothing of runs.
package workdir

import (
	"errors"
	"fmt"
	"strings"

	"dzplan/runtime/run"
)

// PrivateDir is the directory of a project that is never part of a tree.
const PrivateDir = ".dzplan"

// NameSet returns the set of some file names.
func NameSet[S ~string](names []S) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[string(name)] = true
	}
	return set
}

// IsPrivate reports whether a path is git's or our own.
func IsPrivate(name string) bool {
	if !strings.HasPrefix(name, ".") && !strings.Contains(name, "/.") {
		return false
	}
	for part := range strings.SplitSeq(name, "/") {
		if part == PrivateDir || part == TempName || strings.EqualFold(part, ".git") {
			return true
		}
	}
	return false
}

// JoinLimited lists up to twenty items for a message, and counts the rest.
func JoinLimited(items []string) string {
	const most = 20
	if len(items) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
	}
	return strings.Join(items, ", ")
}

// IsRefusal reports whether err is a [*run.Failure]: a conflict or another problem
// that the user can act on, as opposed to an I/O error.
func IsRefusal(err error) bool { return errors.As(err, new(*run.Failure)) }
