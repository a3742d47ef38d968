// Package secrets finds credentials in text, with the rules of gitleaks.
//
// The rules are in table.go, which a test generates, so that a program does not
// link and initialise gitleaks and its dependencies. Compiling every regular
// expression takes longer than linting a plan, so a rule's pattern is compiled
// only when a text has one of the rule's keywords.
package secrets

import (
	"cmp"
	"slices"
)

// A Finding is one credential. It does not hold the value, so it is safe to print.
type Finding struct {
	Rule       string // the id that gitleaks gives it
	Line       int    // from 1
	Start, End int    // text[Start:End] is the credential
}

// Find returns the credentials in text, which may be binary, in order. Some rules
// use the file's name, which may be empty. A "gitleaks:allow" comment is
// ignored, since whoever wrote the credential can write that too.
func Find(name string, text []byte) []Finding {
	var findings []Finding
	in := newInput(text)
	found := in.keywords()
	if len(found) == 0 {
		return nil
	}
	for i := range rules {
		if r := &rules[i]; r.hasKeyword(found) {
			findings = append(findings, r.find(name, in)...)
		}
	}
	return sortAndDeduplicate(findings)
}

// sortAndDeduplicate sorts findings, and drops a generic one where a vendor's rule has the same.
func sortAndDeduplicate(findings []Finding) []Finding {
	kept := slices.DeleteFunc(slices.Clone(findings), func(g Finding) bool {
		return g.Rule == generic && slices.ContainsFunc(findings, func(f Finding) bool {
			return f.Rule != generic && f.Start < g.End && g.Start < f.End
		})
	})
	slices.SortStableFunc(kept, func(a, b Finding) int { return cmp.Compare(a.Start, b.Start) })
	return kept
}
