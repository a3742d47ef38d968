package compiler

// The schema pass copies the syntax tree, keeping only the blocks and attributes
// that the tables in stdlib allow. A misspelled keyword is reported and then
// treated as the keyword that it resembles: `aftr = [...]` still orders its stage,
// so that lint does not also report the conflicts that a missing `after` would cause.

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"dzplan/internal/kind"
	"dzplan/internal/ruleid"
	"dzplan/internal/spell"
	"dzplan/lang/diag"
	"dzplan/lang/syntax"
	"dzplan/lang/types"
	"dzplan/stdlib"
)

// A block is a block that its place allows, or a whole file.
type block struct {
	spec   *stdlib.Block
	name   string
	attrs  []*attr
	blocks []*block
	at     diag.Range // the header
	extent diag.Range
}

func (b *block) attr(name string) *attr {
	for _, a := range b.attrs {
		if a.spec.Name == name {
			return a
		}
	}
	return nil
}

// first returns the first block of a type inside b, or nil.
func (b *block) first(keyword string) *block {
	for _, inner := range b.blocks {
		if inner.spec.Type == keyword {
			return inner
		}
	}
	return nil
}

// String names the block in a message.
func (b *block) String() string {
	switch {
	case b.spec.Type == "":
		return "the top level"
	case b.spec.Named:
		return fmt.Sprintf("%s %q", b.spec.Type, b.name)
	}
	return "the " + b.spec.Type + " block"
}

func (u *unit) schema(spec *stdlib.Block) *block {
	top := &block{spec: spec, extent: diag.Range{File: u.file.Name}}
	u.schemaBody(top, &u.file.Body)
	return top
}

func (u *unit) schemaBody(b *block, body *syntax.Body) {
	b.attrs = make([]*attr, 0, len(body.Attrs))
	for _, a := range body.Attrs {
		if spec := u.attrSpec(b, body, a); spec != nil {
			b.attrs = append(b.attrs, &attr{spec: spec, source: a.Expr, at: a.NameRange})
		}
	}
	for _, s := range body.Blocks {
		if inner := u.schemaBlock(b, s); inner != nil {
			b.blocks = append(b.blocks, inner)
		} else {
			u.noteDropped(s)
		}
	}
	for i := range b.spec.Attrs {
		spec := &b.spec.Attrs[i]
		writtenAsBlock := func(s *syntax.Block) bool { return s.Type == spec.Name }
		if spec.Required && b.attr(spec.Name) == nil && !slices.ContainsFunc(body.Blocks, writtenAsBlock) {
			u.report(diag.Errorf(ruleid.Schema, b.at, "%s is missing the attribute %q", b, spec.Name).
				WithFix("add `%s = ...`. %s", spec.Name, strings.TrimSuffix(spec.Doc, ".")))
		}
	}
}

func (u *unit) attrSpec(b *block, body *syntax.Body, a *syntax.Attr) *stdlib.Attr {
	if b.spec.Open {
		return &stdlib.Attr{Name: a.Name, Type: types.Any}
	}
	if spec := b.spec.Attr(a.Name); spec != nil {
		return spec
	}
	d := diag.Errorf(ruleid.Schema, a.NameRange, "%s has no attribute %q", b, a.Name)
	if inner := b.spec.Block(a.Name); inner != nil {
		u.report(d.WithFix("it is a block: write `%s`", blockSyntax(inner)))
		return nil
	}
	var unset []string
	for _, spec := range b.spec.Attrs {
		if body.Attr(spec.Name) == nil && b.attr(spec.Name) == nil {
			unset = append(unset, spec.Name)
		}
	}
	near := intendedKeyword(a.Name, unset)
	if near == "" {
		known := slices.Concat(unset, nearKeyword(a.Name, b.spec))
		u.report(d.WithFix("%s", hint(a.Name, known, "remove it, or name the value in a locals block")))
		return nil
	}
	u.report(d.WithFix("did you mean %q?", near))
	u.guesses = append(u.guesses, syntax.Range(a.Expr.Range()))
	return b.spec.Attr(near)
}

// intendedKeyword returns the candidate that a word is a misspelling of, or that it
// stands for in other tools, or "".
func intendedKeyword(word string, candidates []string) string {
	var ours string
	switch word {
	case "depends_on", "needs", "deps":
		ours = kind.AttrAfter
	case "if", "condition":
		ours = kind.AttrWhen
	case "for_each", "items":
		ours = kind.AttrOver
	case "cmd", "run", "args":
		ours = kind.AttrCommand
	case "max_rounds", "max_iterations":
		ours = kind.AttrMax
	case "retries":
		ours = kind.AttrAttempts
	case "variable", "var":
		ours = "input"
	case "module":
		ours = "call"
	}
	if slices.Contains(candidates, ours) {
		return ours
	}
	return spell.Closest(word, candidates)
}

func keywords(spec *stdlib.Block) []string {
	words := make([]string, len(spec.Blocks))
	for i, inner := range spec.Blocks {
		words[i] = inner.Type
	}
	return words
}

// nearKeyword returns the type of block that word may be a misspelling of, if
// any. CUE writes blocks and attributes alike, so one arrives as the other.
func nearKeyword(word string, spec *stdlib.Block) []string {
	if near := spell.Closest(word, keywords(spec)); near != "" {
		return []string{near}
	}
	return nil
}

func blockSyntax(spec *stdlib.Block) string {
	if spec.Named {
		return spec.Type + ` "NAME" { ... }`
	}
	return spec.Type + " { ... }"
}

func (u *unit) schemaBlock(outer *block, s *syntax.Block) *block {
	spec := outer.spec.Block(s.Type)
	if spec == nil {
		spec = u.unknownBlock(outer, s)
		if spec == nil {
			return nil
		}
	}
	b := &block{spec: spec, at: s.Header, extent: s.Range}
	if !u.label(b, s) {
		return nil
	}
	if spec.Single {
		if first := outer.first(spec.Type); first != nil {
			u.report(diag.Errorf(ruleid.Schema, s.Header, "%s has a second %s block", outer, spec.Type).
				WithRelated(first.at, "the first is here").WithFix("keep one of them"))
			return nil
		}
	}
	u.schemaBody(b, &s.Body)
	return b
}

// unknownBlock reports a block that has no place in outer, and returns what it
// seems to be, if anything.
func (u *unit) unknownBlock(outer *block, s *syntax.Block) *stdlib.Block {
	d := diag.Errorf(ruleid.Schema, s.Header, "a block of type %q is not allowed in %s", s.Type, outer)
	if home := placementHint(s.Type, outer.spec); home != "" {
		u.report(d.WithFix("%s", home))
		return nil
	}
	d.Message = fmt.Sprintf("unknown block type %q in %s", s.Type, outer)
	near := intendedKeyword(s.Type, keywords(outer.spec))
	if near == "" {
		u.report(d.WithFix("%s", hint(s.Type, keywords(outer.spec), "remove it; only attributes are allowed here")))
		return nil
	}
	u.report(d.WithFix("did you mean %q?", near))
	inside := s.Range
	inside.Start = s.Header.End
	u.guesses = append(u.guesses, inside)
	return outer.spec.Block(near)
}

// placementHint says where a keyword belongs, if it is one of the language's.
func placementHint(keyword string, outer *stdlib.Block) string {
	switch {
	case outer.Attr(keyword) != nil:
		return "it is an attribute: write `" + keyword + " = ...`"
	case keyword == "budget":
		return "put it in the plan block, or in a loop, fanout, workspace or call"
	case keyword == "sandbox":
		return "put it in the plan block, in a container, in a stage that calls a model or runs a command, or in " + projectFile
	case keyword == "state":
		return "put it directly in a loop"
	case keyword == "locals" || stdlib.Lookup(stdlib.Kind(keyword)) != nil:
		return "put it at the top level of a plan file, or in a loop, fanout or workspace"
	case stdlib.PlanFile().Block(keyword) != nil:
		return "put it at the top level of a plan file"
	case stdlib.ProjectFile().Block(keyword) != nil:
		return "put it at the top level of " + projectFile
	}
	return ""
}

// label names b, and reports whether it has a name if it needs one.
func (u *unit) label(b *block, s *syntax.Block) bool {
	wanted := 0
	if b.spec.Named {
		wanted = 1
	}
	switch {
	case len(s.Labels) < wanted:
		u.report(diag.Errorf(ruleid.Schema, s.Header, "the %s block has no name", b.spec.Type).
			WithFix("write `%s`", blockSyntax(b.spec)))
		return b.spec.Single // nothing refers to the plan by name
	case len(s.Labels) > wanted:
		extra := s.Labels[wanted]
		u.report(diag.Errorf(ruleid.Schema, extra.Range, "the %s block has an extra label, %q", b.spec.Type,
			extra.Name).WithFix("write `%s`", blockSyntax(b.spec)))
	}
	if wanted == 0 {
		return true
	}
	b.name = s.Labels[0].Name
	valid := isName(b.name)
	if b.spec.Type == "plan" || b.spec.Type == "invariant" {
		// These names never appear in an expression, so they may have dots and start with a digit.
		valid = b.name != "" && b.name[0] != '-' && isName("_"+strings.ReplaceAll(b.name, ".", "_"))
	}
	if !valid {
		u.report(diag.Errorf(ruleid.Schema, s.Labels[0].Range, "%q is not a valid name", b.name).
			WithFix("use letters, digits, _ and -, and start with a letter"))
	}
	return valid || b.spec.Single
}

func isName(s string) bool {
	for i, r := range s {
		switch {
		case r > unicode.MaxASCII:
			return hclsyntax.ValidIdentifier(s)
		case r == '_' || unicode.IsLetter(r):
		case i == 0 || r != '-' && !unicode.IsDigit(r):
			return false
		}
	}
	return s != ""
}

// noteDropped notes the names that a dropped block would have declared.
func (u *unit) noteDropped(s *syntax.Block) {
	if len(s.Labels) > 0 {
		u.dropped[s.Labels[0].Name] = true
	}
	if s.Type == "locals" {
		for _, a := range s.Attrs {
			u.dropped[a.Name] = true
		}
	}
	for _, inner := range s.Blocks {
		u.noteDropped(inner)
	}
}

func byName(a, b *block) int { return cmp.Compare(a.name, b.name) }
