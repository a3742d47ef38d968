package policy

import "slices"

// ExclusiveWrites returns the entries of a stage's `writes` that keep it from running
// beside another stage: all but those that both list in `shared`.
func ExclusiveWrites(writes, shared, sharedByOther []string) []string {
	if len(shared) == 0 || len(sharedByOther) == 0 {
		return writes
	}
	return slices.DeleteFunc(slices.Clone(writes), func(pattern string) bool {
		return slices.Contains(shared, pattern) && slices.Contains(sharedByOther, pattern)
	})
}
