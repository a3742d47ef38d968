package compiler

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"dzplan/compiler/ir"
	"dzplan/internal/ruleid"
	"dzplan/internal/spell"
	"dzplan/lang/diag"
	"dzplan/lang/syntax"
)

// silences reads the file's `dzplan:ignore` comments. One that stands alone on
// its line covers the next block or attribute; any other covers its own line.
func (u *unit) silences() []ir.Silence {
	var silences []ir.Silence
	marksIn := map[string][]boundary{}
	for _, d := range u.file.Directives {
		list, _, _ := strings.Cut(d.Text, " -- ") // a reason may follow
		words := strings.FieldsFunc(list, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
		if len(words) < 2 || words[0] != "ignore" {
			u.report(diag.Errorf(ruleid.Syntax, d.Range,
				"this comment is not a valid dzplan directive").
				WithFix("write `dzplan:ignore RULE[,RULE] [-- REASON]`"))
			continue
		}
		line := d.Range.Start.Line
		covered := diag.Range{File: d.Range.File, Start: diag.Pos{Line: line, Column: 1}, End: d.Range.End}
		if d.Alone {
			marks, ok := marksIn[d.Range.File]
			if !ok {
				marks = boundaries(nil, &u.file.Body, d.Range.File)
				slices.SortFunc(marks, func(a, b boundary) int {
					return cmp.Or(comparePos(a.at, b.at), comparePos(b.reach, a.reach))
				})
				marksIn[d.Range.File] = marks
			}
			i, _ := slices.BinarySearchFunc(marks, d.Range.End, func(m boundary, p diag.Pos) int {
				return comparePos(m.at, p)
			})
			if i < len(marks) && marks[i].reach.Line > 0 {
				covered.End = marks[i].reach
			}
		}
		for _, rule := range words[1:] {
			if u.silenceable(rule, d.Range) {
				silences = append(silences, ir.Silence{Rule: rule, Range: covered})
			}
		}
	}
	return silences
}

// A boundary is the start or end of a block or attribute. A comment on a line of
// its own applies up to the reach of the first boundary after it. The end of a
// block has no reach, so a comment just before it applies to nothing more.
type boundary struct{ at, reach diag.Pos }

func boundaries(marks []boundary, body *syntax.Body, file string) []boundary {
	for _, a := range body.Attrs {
		if r := a.Range(); r.File == file {
			marks = append(marks, boundary{r.Start, r.End}, boundary{r.End, r.End})
		}
	}
	for _, b := range body.Blocks {
		if r := b.Range; r.File == file {
			marks = append(marks, boundary{r.Start, r.End}, boundary{at: r.End})
		}
		marks = boundaries(marks, &b.Body, file)
	}
	return marks
}

// silenceable reports whether a rule is a warning, and reports an error if not.
func (u *unit) silenceable(rule string, at diag.Range) bool {
	switch {
	case slices.Contains(ruleid.Warnings(), rule):
		return true
	case spell.Closest(rule, ruleid.Warnings()) == "":
		u.report(diag.Errorf(ruleid.Schema, at, "%q is not a warning, so it cannot be switched off", rule).
			WithFix("fix what it reports; the warnings are %s", strings.Join(ruleid.Warnings(), ", ")))
	default:
		u.report(diag.Errorf(ruleid.UnknownReference, at, "there is no warning %q", rule).
			WithFix("%s", hint(rule, ruleid.Warnings(), "")))
	}
	return false
}
