package kind

import (
	"fmt"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"dzplan/internal/limits"
	"dzplan/internal/values"
)

// ConstantValidatorOf returns the validator that only the compiler applies, to
// the constant parts of a value, or nil. A computed value that breaks one of these
// rules is either meaningful in a run or fails there with a reason of its own.
func ConstantValidatorOf(a *Attr) Validator {
	switch a.constraint {
	case NotEmpty:
		return notEmpty
	case Argv:
		if !a.Required { // ValidatorOf already refuses a required command that is empty
			return notEmpty
		}
	case Items:
		return items
	case ItemCount:
		return itemCount
	case FileNames:
		return fileNames
	case Prices:
		return prices
	}
	return nil
}

func notEmpty(v cty.Value) []Violation {
	switch {
	case v.Type() == cty.String && v.AsString() == "":
		return violation("give it a value, or remove it", "is empty")
	case v.CanIterateElements() && v.LengthInt() == 0:
		return violation("list at least one", "is empty")
	}
	return nil
}

const batchFix = "work through the items in batches"

func items(v cty.Value) []Violation {
	if v.CanIterateElements() && v.LengthInt() > limits.Items {
		return violation(batchFix, "has more than the limit of 100,000 items in a fanout")
	}
	return nil
}

func itemCount(v cty.Value) []Violation {
	if n, _ := values.Int(v); n > limits.Items {
		return violation(batchFix, "is over the limit of 100,000 items in a fanout")
	}
	return nil
}

func fileNames(files cty.Value) (violations []Violation) {
	if !values.IsMapping(files) {
		return nil
	}
	for _, name := range values.Keys(files) {
		if strings.Trim(name, ".") == "" || strings.ContainsAny(name, "/\\\x00") {
			violations = append(violations, Violation{
				Problem: fmt.Sprintf("cannot have the name %q", name),
				Fix:     `write a plain file name, such as "notes.md"`,
				Key:     name,
			})
		}
	}
	return violations
}

func prices(v cty.Value) []Violation {
	isPrice := func(v cty.Value) bool { return !v.IsNull() && v.AsBigFloat().Sign() >= 0 }
	if v.IsWhollyKnown() && (!isPrice(v.GetAttr("input")) || !isPrice(v.GetAttr("output"))) {
		return violation("write US dollars per million tokens", "must have an input and an output of zero or more")
	}
	return nil
}
