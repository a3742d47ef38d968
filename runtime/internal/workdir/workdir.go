package workdir

import (
	"errors"
	"fmt"
	"strings"

	"dzplan/runtime/run"
)

// PrivateDir is the directory of a project that is never part of a tree.
const PrivateDir = ".dzplan"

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

func JoinLimited(items []string) string {
	const most = 20
	if len(items) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
	}
	return strings.Join(items, ", ")
}

func IsRefusal(err error) bool { return errors.As(err, new(*run.Failure)) }
