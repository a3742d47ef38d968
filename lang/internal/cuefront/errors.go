package cuefront

import (
	"fmt"
	"slices"
	"strings"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/errors"
	"cuelang.org/go/cue/token"

	"dzplan/internal/ruleid"
	"dzplan/lang/diag"
)

const syntaxFix = "fix the CUE here; an HCL expression goes inside a string, as \"${...}\""

// A classifier gives the rule and the advice for one of CUE's messages.
type classifier func(message string) (rule, fix string)

func syntaxRule(string) (rule, fix string) { return ruleid.Syntax, syntaxFix }

func evaluationRule(message string) (rule, fix string) {
	says := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(p string) bool { return strings.Contains(message, p) })
	}
	switch {
	case says("imported and not used", "unreferenced"):
		return ruleid.Syntax, "remove it"
	case says("builtin package"):
		return ruleid.UnknownReference, "check the name; a package of your own starts with the module's path"
	case says("not found", "undefined field"):
		return ruleid.UnknownReference, "check the name; CUE reads only its own fields, " +
			"and the plan's values are read inside a string, as \"${input.task}\""
	case says("cycle", "cyclic"):
		return ruleid.Cycle, "a CUE value cannot be made from itself"
	case says("not allowed"):
		return ruleid.Schema, "check the field's name against its definition"
	case says("incomplete", "required", "non-concrete"):
		return ruleid.Schema, "give it a value or a default (*VALUE | TYPE); " +
			"a type of the plan's is a string, such as \"string\""
	}
	return ruleid.TypeMismatch, "change the value, or what constrains it"
}

// diagnostics restates CUE's errors. Those about one field, such as the reasons
// why each side of a disjunction fails, become one diagnostic.
func (s *sources) diagnostics(err error, classify classifier) diag.List {
	var groups [][]errors.Error
	for _, e := range errors.Errors(errors.Sanitize(errors.Promote(err, ""))) {
		i := len(groups) - 1
		if path := e.Path(); i >= 0 && len(path) > 0 && slices.Equal(path, groups[i][0].Path()) {
			groups[i] = append(groups[i], e)
		} else {
			groups = append(groups, []errors.Error{e})
		}
	}
	var diags diag.List
	for _, group := range groups {
		diags = append(diags, s.diagnostic(group, classify))
	}
	return diags.Sorted()
}

func (s *sources) diagnostic(group []errors.Error, classify classifier) diag.Diagnostic {
	const most = 4 // messages, and related places
	var (
		messages []string
		places   []diag.Range
	)
	for _, e := range group {
		if m := message(e); !strings.HasSuffix(m, "disjunction:") && !slices.Contains(messages, m) {
			messages = append(messages, m)
		}
		for _, pos := range errors.Positions(e) {
			if r, ok := s.tokenAt(pos); ok && !slices.Contains(places, r) {
				places = append(places, r)
			}
		}
	}
	text := strings.Join(messages[:min(len(messages), most)], "; ")
	rule, fix := classify(text)
	if path := group[0].Path(); len(path) > 0 {
		text = strings.Join(path, ".") + ": " + text
	}
	primary := s.primaryRange(places, group[0].Path())
	d := diag.Errorf(rule, primary, "%.1000s", text).WithFix("%s", fix)
	for _, r := range places {
		if r != primary && len(d.Related) < most {
			d = d.WithRelated(r, "this is involved")
		}
	}
	return d
}

func message(e errors.Error) string {
	var parts []string
	for err := error(e); err != nil; err = errors.Unwrap(err) {
		part, ok := err.(errors.Error) //nolint:errorlint // each link of the chain has its own words
		if !ok {
			parts = append(parts, err.Error())
			break
		}
		if format, args := part.Msg(); format != "" {
			parts = append(parts, fmt.Sprintf(format, args...))
		}
	}
	return strings.Join(parts, ": ")
}

// primaryRange picks the place to report. CUE lists several for a conflict, in no
// order; the last in the plan's own file is likely a use and not a definition.
func (s *sources) primaryRange(places []diag.Range, path []string) (best diag.Range) {
	for _, r := range places {
		later := r.Start.Line > best.Start.Line || r.Start.Line == best.Start.Line && r.Start.Column > best.Start.Column
		if best.File == "" || r.File == s.main.name && (best.File != r.File || later) {
			best = r
		}
	}
	if best.File == "" {
		return s.placeOfPath(path)
	}
	return best
}

// placeOfPath finds as much of a path as it can, for an error that has no position.
func (s *sources) placeOfPath(path []string) diag.Range {
	for ; len(path) > 0 && s.root != (cue.Value{}); path = path[:len(path)-1] {
		if r, ok := s.tokenAt(s.root.LookupPath(cue.ParsePath(strings.Join(path, "."))).Pos()); ok {
			return r
		}
	}
	return s.main.span(0, 0)
}

// tokenAt returns the word that starts at pos, since CUE's errors have no ends.
func (s *sources) tokenAt(pos token.Pos) (diag.Range, bool) {
	t := s.texts[pos.Filename()]
	if t == nil || !pos.IsValid() {
		return diag.Range{}, false
	}
	start := min(pos.Offset(), len(t.content))
	length := strings.IndexAny(t.content[start:], " \t\n,:()[]{}")
	if length < 0 {
		length = len(t.content) - start
	}
	return t.span(start, start+length), true
}
