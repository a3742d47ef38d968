package compiler

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	"dzplan/internal/ruleid"
	"dzplan/lang/diag"
)

// A sharedBlock describes a kind of block that both plans and the project file can declare.
type sharedBlock[T any] struct {
	title    string // for messages
	identify func(*T) (name string, at *diag.Range)
	ignore   func(*T) // if set, it clears what else may differ between blocks that agree
}

// same reports whether two blocks agree, wherever they are declared.
func (s sharedBlock[T]) same(a, b T) bool {
	for _, block := range []*T{&a, &b} {
		_, at := s.identify(block)
		*at = diag.Range{}
		if s.ignore != nil {
			s.ignore(block)
		}
	}
	return reflect.DeepEqual(a, b)
}

// merge returns one block for each name, sorted. A plan's wins over the project's, and plans must agree.
func (s sharedBlock[T]) merge(l *loader, plans, project []*T) []*T {
	merged := map[string]*T{}
	for _, b := range plans {
		name, at := s.identify(b)
		if other := merged[name]; other != nil && !s.same(*b, *other) {
			_, otherAt := s.identify(other)
			l.report(diag.Errorf(ruleid.Schema, *at, "two plans declare %s %q differently", s.title, name).
				WithRelated(*otherAt, "the other is here").
				WithFix("rename one of them, or declare it once in %s", projectFile))
		}
		merged[name] = b
	}
	for _, b := range project {
		name, _ := s.identify(b)
		merged[name] = cmp.Or(merged[name], b)
	}
	var sorted []*T
	for _, name := range slices.Sorted(maps.Keys(merged)) {
		sorted = append(sorted, merged[name])
	}
	return sorted
}
