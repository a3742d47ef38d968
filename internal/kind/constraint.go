package kind

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/zclconf/go-cty/cty"

	"dzplan/internal/allowlist"
	"dzplan/internal/glob"
	"dzplan/internal/values"
)

// DurationFix says how a duration is written.
const DurationFix = `write a number and a unit (ms, s, m or h) in quotes, such as "90s" or "1h30m"`

// A Constraint is a rule for an attribute's value that its type cannot express,
// such as that a number is above zero. Each value is tested as soon as it is
// known: a constant by the compiler, one computed from inputs by lint, and the
// rest by the engine.
//
// The forms Duration, Count and Globs have a constraint of their own.
type Constraint int

// The constraints.
const (
	Amount        Constraint = iota + 1 // of money, above zero
	Join                                // see [Quorum]
	Argv                                // a program and its arguments
	Variables                           // a map whose keys name environment variables
	VariableNames                       // a list of such names
	MayBeZero                           // a Duration that need not be above zero
	Hosts                               // a sandbox's list of hosts
	Paths                               // a sandbox's list of files and directories

	// These apply only to constants; see [ConstantValidatorOf].
	NotEmpty  // a string or a list
	Items     // a collection no larger than a fanout allows
	ItemCount // a Count no larger than a fanout allows
	FileNames // a map whose keys are file names without a directory
	Prices    // an object whose input and output are zero or more
)

// On returns the attribute with the constraint.
func (c Constraint) On(a Attr) Attr {
	a.constraint = c
	return a
}

// A Violation is one thing that is wrong with a value.
type Violation struct {
	Problem string // what follows the attribute's name in a sentence
	Fix     string
	Key     string // in a map, the key of the entry that is wrong
	Element int    // in a list, the position of the element that is wrong, from 1
}

// A Validator returns the violations of a value that has its attribute's type and is
// neither null nor unknown. Its elements may be either.
type Validator func(cty.Value) []Violation

// ValidatorOf returns the validator of an attribute, or nil if checking its type is enough.
func ValidatorOf(a *Attr) Validator {
	switch a.Form {
	case Duration:
		return func(v cty.Value) []Violation { return duration(v.AsString(), a.constraint == MayBeZero) }
	case Count:
		return count
	case Globs:
		return eachText(pattern)
	}
	switch a.constraint {
	case Amount:
		return amount
	case Join:
		return join
	case Argv:
		return func(v cty.Value) []Violation { return command(v, a.Required) }
	case Variables:
		return variables
	case VariableNames:
		return eachText(variable)
	case Hosts:
		return eachText(sandboxHost)
	case Paths:
		return eachText(sandboxPath)
	}
	return nil
}

func violation(fix, format string, args ...any) []Violation {
	return []Violation{{Problem: fmt.Sprintf(format, args...), Fix: fix}}
}

func duration(text string, mayBeZero bool) []Violation {
	d, err := time.ParseDuration(text)
	if err != nil {
		return violation(DurationFix, "must be a duration, not %q", text)
	}
	if d < 0 || d == 0 && !mayBeZero {
		return violation(DurationFix, "must be above zero, not %q", text)
	}
	return nil
}

func count(v cty.Value) []Violation {
	if n, err := values.Int(v); err != nil || n < 1 {
		return violation("write 1 or more", "must be a whole number from 1, not %s", v.AsBigFloat().Text('f', -1))
	}
	return nil
}

func amount(v cty.Value) []Violation {
	if v.AsBigFloat().Sign() <= 0 {
		return violation("write an amount in US dollars, or remove it", "must be above zero")
	}
	return nil
}

// Quorum reads a fanout's join: either all of the items must succeed, or need of them.
func Quorum(join string) (need int, all, ok bool) {
	switch number, counted := strings.CutPrefix(join, "quorum:"); {
	case counted:
		n, err := strconv.Atoi(number)
		return min(max(n, 0), math.MaxInt32), false, err == nil && n >= 1
	case join == "any":
		return 1, false, true
	default:
		return 0, join == "all", join == "all" || join == "settled"
	}
}

func join(v cty.Value) []Violation {
	if _, _, ok := Quorum(v.AsString()); !ok {
		return violation(`write "all", "any", "settled", or "quorum:N" with N from 1`, "cannot be %q", v.AsString())
	}
	return nil
}

func command(v cty.Value, required bool) []Violation {
	if v.LengthInt() == 0 {
		if required {
			return violation("list at least one", "is empty")
		}
		return nil
	}
	if program := v.AsValueSlice()[0]; program.RawEquals(cty.StringVal("")) {
		return []Violation{{
			Problem: "names no program", Fix: "put the program first, and then its arguments", Element: 1,
		}}
	}
	return nil
}

// eachText applies a test to those elements of a list that are known strings.
func eachText(test func(string) []Violation) Validator {
	return func(list cty.Value) (violations []Violation) {
		for i, v := range list.AsValueSlice() {
			if v.IsKnown() && !v.IsNull() {
				for _, found := range test(v.AsString()) {
					found.Element = i + 1
					violations = append(violations, found)
				}
			}
		}
		return violations
	}
}

// pattern accepts a glob that leads outside the workspace: the lint rule path-escape reports it.
func pattern(text string) []Violation {
	switch err := glob.Check(text); {
	case errors.Is(err, glob.ErrEscapes):
	case err != nil:
		return violation(`write a pattern such as "src/**/*.go"`, "has an invalid pattern: %v", err)
	case glob.HasWindowsSeparator(text):
		return violation("write / between directories, on Windows too",
			"has an invalid pattern: in %q a backslash is an escape, not a directory separator", text)
	}
	return nil
}

func sandboxHost(entry string) []Violation {
	if _, err := allowlist.ParseHost(entry); err != nil {
		return violation(err.Error(), "cannot have the host %q", entry)
	}
	return nil
}

func sandboxPath(entry string) []Violation {
	if err := allowlist.CheckPath(entry); err != nil {
		return violation(err.Error(), "cannot have the path %q", entry)
	}
	return nil
}

func variable(name string) []Violation {
	if name == "" || strings.ContainsAny(name, "=\x00") {
		return violation("write a variable's name, which has no =", "cannot have the name %q", name)
	}
	return nil
}

func variables(env cty.Value) (violations []Violation) {
	if !values.IsMapping(env) {
		return nil
	}
	for _, name := range values.Keys(env) {
		for _, found := range variable(name) {
			found.Key = name
			violations = append(violations, found)
		}
	}
	return violations
}
