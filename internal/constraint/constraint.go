// Package constraint holds what a type cannot say of an attribute's value, such
// as that a string is a duration. Each value is tested as soon as it is known:
// a constant by the compiler, one made from inputs by lint, the rest by the engine.
package constraint

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/diag"
	"dzplan/internal/glob"
	"dzplan/internal/values"
	"dzplan/stdlib"
)

// DurationFix says how a duration is written.
const DurationFix = `write a number and a unit (ms, s, m or h) in quotes, such as "90s" or "1h30m"`

// A Fault is one thing that is wrong with a value.
type Fault struct {
	Problem string // what follows the attribute's name in a sentence
	Fix     string
	Key     string // of the entry at fault, if it is one
	element int    // likewise, from 1
}

// Range returns the place of the fault in the expression that gave the value.
func (f Fault) Range(e *ir.Expr) diag.Range {
	if f.element > 0 && e.Op == ir.OpTuple {
		return e.Args[f.element-1].Range
	}
	return e.Range
}

// A Check returns the faults of a value that has its attribute's type and is
// neither null nor unknown. Its elements may be either.
type Check func(cty.Value) []Fault

// On returns the check of an attribute, or nil if its type says it all.
func On(attr *stdlib.Attr) Check {
	switch {
	case attr.Form == stdlib.Duration:
		return func(v cty.Value) []Fault { return duration(v.AsString(), attr.Name == "landing") }
	case attr.Form == stdlib.Count:
		return count
	case attr.Form == stdlib.Globs:
		return eachText(pattern)
	case attr.Name == "usd" || attr.Name == "max_usd":
		return amount
	case attr.Name == "join":
		return join
	case attr.Name == "command":
		return func(v cty.Value) []Fault { return command(v, attr.Required) }
	case attr.Name == "env":
		return variables
	case strings.HasSuffix(attr.Name, "_env") && attr.Type.Elem != nil:
		return eachText(variable)
	}
	return nil
}

func fault(fix, format string, args ...any) []Fault {
	return []Fault{{Problem: fmt.Sprintf(format, args...), Fix: fix}}
}

func duration(text string, mayBeZero bool) []Fault {
	if d, err := time.ParseDuration(text); err != nil {
		return fault(DurationFix, "must be a duration, not %q", text)
	} else if d < 0 || d == 0 && !mayBeZero {
		return fault(DurationFix, "must be above zero, not %q", text)
	}
	return nil
}

func count(v cty.Value) []Fault {
	if n, err := values.Int(v); err != nil || n < 1 {
		return fault("write 1 or more", "must be a whole number from 1, not %s", &ir.Expr{Op: ir.OpConst, Value: v})
	}
	return nil
}

func amount(v cty.Value) []Fault {
	if v.AsBigFloat().Sign() <= 0 {
		return fault("write an amount in US dollars, or remove it", "must be above zero")
	}
	return nil
}

// Quorum reads a fanout's join: all of the items must succeed, or so many.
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

func join(v cty.Value) []Fault {
	if _, _, ok := Quorum(v.AsString()); !ok {
		return fault(`write "all", "any", "settled", or "quorum:N" with N from 1`, "cannot be %q", v.AsString())
	}
	return nil
}

func command(v cty.Value, required bool) []Fault {
	if v.LengthInt() == 0 {
		if required {
			return fault("list at least one", "is empty")
		}
		return nil
	}
	if program := v.AsValueSlice()[0]; program.RawEquals(cty.StringVal("")) {
		return []Fault{{Problem: "names no program", Fix: "put the program first, and then its arguments", element: 1}}
	}
	return nil
}

// eachText applies a test to those elements of a list that are known strings.
func eachText(test func(string) []Fault) Check {
	return func(list cty.Value) (faults []Fault) {
		for i, v := range list.AsValueSlice() {
			if v.IsKnown() && !v.IsNull() {
				for _, f := range test(v.AsString()) {
					f.element = i + 1
					faults = append(faults, f)
				}
			}
		}
		return faults
	}
}

// pattern leaves a glob that escapes to the rule path-escape.
func pattern(text string) []Fault {
	switch err := glob.Check(text); {
	case errors.Is(err, glob.ErrEscapes):
	case err != nil:
		return fault(`write a pattern such as "src/**/*.go"`, "has a faulty pattern: %v", err)
	case glob.HasWindowsSeparator(text):
		return fault("write / between directories, on Windows too", "has a faulty pattern: in %q a backslash is an escape, and parts no directories", text)
	}
	return nil
}

func variable(name string) []Fault {
	if name == "" || strings.ContainsAny(name, "=\x00") {
		return fault("write a variable's name, which has no =", "cannot have the name %q", name)
	}
	return nil
}

func variables(env cty.Value) (faults []Fault) {
	if !values.IsMapping(env) {
		return nil
	}
	for _, name := range values.Keys(env) {
		for _, f := range variable(name) {
			f.Key = name
			faults = append(faults, f)
		}
	}
	return faults
}
