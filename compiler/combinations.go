package compiler

// This file has the rules between two attributes of one stage.

import (
	"github.com/zclconf/go-cty/cty"

	"dzplan/internal/kind"
	"dzplan/internal/ruleid"
	"dzplan/lang/diag"
	"dzplan/stdlib"
)

// defaultOf returns the default of an attribute, which another attribute may imply.
func (b *block) defaultOf(spec *stdlib.Attr) cty.Value {
	switch {
	case spec.Name == kind.AttrIdempotent && b.is(kind.AttrSensitive, cty.True):
		return cty.True
	case spec.Name == kind.AttrMode && b.isSet(kind.AttrBranch):
		return cty.StringVal("branch")
	}
	return spec.Default
}

// is reports whether an attribute is known to have a value, if only by default.
func (b *block) is(name string, want cty.Value) bool {
	if a := b.attr(name); a != nil {
		return a.value.RawEquals(want)
	}
	for i := range b.spec.Attrs {
		if spec := &b.spec.Attrs[i]; spec.Name == name && spec.Default != cty.NilVal {
			return b.defaultOf(spec).RawEquals(want)
		}
	}
	return false
}

func (c *checker) checkCombinations(b *block) {
	refuse := func(attr, problem, fix string) {
		c.report(diag.Errorf(ruleid.Schema, b.attr(attr).at, "%s %s", b, problem).WithFix("%s", fix))
	}
	if b.is(kind.AttrSensitive, cty.True) {
		const repeats = "is sensitive, so it runs again whenever its output is needed and lost"
		if !b.is(kind.AttrIdempotent, cty.True) {
			refuse(kind.AttrIdempotent, repeats, "remove idempotent")
		}
		if b.attr(kind.AttrWrites) != nil {
			refuse(kind.AttrWrites, repeats, "write the files in another stage, which takes the secret in env or stdin")
		}
		if b.attr(kind.AttrOutput) != nil {
			refuse(kind.AttrOutput, "is sensitive, and a plan cannot look inside a secret", "print only the secret, and read .stdout")
		}
	} else if b.isSet(kind.AttrAttempts) && b.is(kind.AttrIdempotent, cty.False) && !b.is(kind.AttrAttempts, cty.NumberIntVal(1)) {
		refuse(kind.AttrAttempts, "has attempts but is not idempotent", "add idempotent = true if it is safe to repeat")
	}

	makesNoCommit := b.is(kind.AttrMode, cty.StringVal("tree"))
	if b.isSet(kind.AttrBranch) && (makesNoCommit || b.is(kind.AttrMode, cty.StringVal("commit"))) {
		refuse(kind.AttrBranch, "names a branch, but its mode makes none", `remove mode, or set it to "branch"`)
	}
	if b.is(kind.AttrHooks, cty.True) && makesNoCommit {
		refuse(kind.AttrHooks, "has hooks, but makes no commit", `set mode to "commit" or "branch"`)
	}
}
