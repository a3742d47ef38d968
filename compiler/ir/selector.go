package ir

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"dzplan/internal/glob"
	"dzplan/internal/kind"
	"dzplan/internal/vendors"
)

// Traits are what a Selector can ask about one instance of a stage.
type Traits struct {
	Stage    *Stage
	Name     string   // qualified by its calls, such as "impl.code"
	Families []string // of the models that may answer, or that did
	Writes   []string // the globs that it may change

	Inherited []string // the tags of the containers that it is in
}

// Matches reports whether the selector picks the stage.
//
// The tests of family must all hold for one of the stage's families, so
// `family != x` picks a stage that may fall back from x to another, and no test
// of family picks a stage that calls no model. Any other != is the opposite of =.
// A model of unknown family passes every test of family.
func (s Selector) Matches(t Traits) bool {
	if !s.matchesKind(t.Stage) {
		return false
	}
	for _, test := range s.Tests {
		if test.Key != "family" && test.matches(t) == test.Negated {
			return false
		}
	}
	return !s.Asks("family") || slices.ContainsFunc(t.Families, s.allowsFamily)
}

func (s Selector) matchesKind(stage *Stage) bool {
	former, hadAnother := kind.FormerKindIn(stage.Range.File)
	return s.Kind == "stage" || s.Kind == string(stage.Kind) || hadAnother && s.Kind == string(former)
}

// SurelyMatches is Matches, except that a model of unknown family fails every test of family.
func (s Selector) SurelyMatches(t Traits) bool {
	t.Families = slices.DeleteFunc(slices.Clone(t.Families), func(f string) bool { return f == vendors.UnknownFamily })
	return s.Matches(t)
}

// Asks reports whether the selector has a test of that key.
func (s Selector) Asks(key string) bool {
	return slices.ContainsFunc(s.Tests, func(t Test) bool { return t.Key == key })
}

func (s Selector) allowsFamily(family string) bool {
	return family == vendors.UnknownFamily || !slices.ContainsFunc(s.Tests, func(t Test) bool {
		return t.Key == "family" && (vendors.NormalizeFamily(t.Value) == vendors.NormalizeFamily(family)) == t.Negated
	})
}

func (test Test) matches(t Traits) bool {
	switch test.Key {
	case "name":
		return test.Value == t.Stage.Name || test.Value == t.Name || strings.HasSuffix(t.Name, "."+test.Value)
	case "tag":
		return slices.Contains(t.Stage.Tags(), test.Value) || slices.Contains(t.Inherited, test.Value)
	case "writes":
		paths := []string{test.Value}
		if strings.HasPrefix(test.Value, "!") {
			paths = []string{"**", test.Value} // anything outside the glob
		}
		return glob.Overlap(t.Writes, paths)
	}
	return false
}

// String is the selector as it is written in a rule.
func (s Selector) String() string {
	if len(s.Tests) == 0 {
		return s.Kind
	}
	tests := make([]string, len(s.Tests))
	for i, t := range s.Tests {
		op := "="
		value := t.Value
		if t.Negated {
			op = "!="
		}
		if !plainKey.MatchString(value) {
			value = strconv.Quote(value)
		}
		tests[i] = t.Key + op + value
	}
	return s.Kind + "[" + strings.Join(tests, ", ") + "]"
}

// String is the invariant's rule as it is written in a plan.
func (inv *Invariant) String() string {
	switch inv.Form {
	case FormAfter:
		if inv.Fresh {
			return fmt.Sprintf("every %s after fresh %s", inv.Subject, inv.Object)
		}
		return fmt.Sprintf("every %s after %s", inv.Subject, inv.Object)
	case FormBeside:
		return fmt.Sprintf("no %s beside %s", inv.Subject, inv.Object)
	case FormAtMost:
		return fmt.Sprintf("at most %d %s", inv.Limit, inv.Subject)
	case FormIndependent:
		return fmt.Sprintf("%s independent of %s", inv.Subject, inv.Object)
	default:
		return fmt.Sprintf("no %s", inv.Subject)
	}
}
