// Package policy defines the rules that lint and the run must apply alike: which
// values have authors, who may review, and which changes deserve a second look.
// Lint applies them to what a plan could do, and the run to what it did.
package policy

import (
	"slices"

	"dzplan/internal/kind"
	"dzplan/internal/vendors"
)

// Authors are the model families behind a text or a file. The lists are sorted.
type Authors struct {
	// Families wrote it. None of them may review it without a debt.
	Families []string `json:"families,omitempty"`

	// Possible families wrote something from which it may derive, such as the
	// tree in which a command ran. Automatic routing avoids them if it can.
	Possible []string `json:"possible,omitempty"`

	// Models are those of its writers whose maker is not known. Whatever family
	// another host gives such a model, it is the same one.
	Models []string `json:"models,omitempty"`
}

// WrittenBy returns the authors of what the families wrote.
func WrittenBy(families ...string) Authors {
	return Authors{Families: normalized(families)}
}

// Model returns the authors of what one model wrote, given the families that it
// counts as and the ids by which it was asked for or answered.
func Model(families []string, ids ...string) Authors {
	a := WrittenBy(families...)
	for _, id := range ids {
		if name := vendors.UnlistedModel(id); name != "" {
			a.Models = sorted(append(a.Models, name))
		}
	}
	return a
}

// Include reports whether a model is one of the authors, or of an author's family.
// A model of unknown family counts as of every family.
func (a Authors) Include(model Authors) bool {
	sameModel := slices.ContainsFunc(model.Models, func(id string) bool { return slices.Contains(a.Models, id) })
	return sameModel || mayShareFamily(a.Families, model.Families)
}

// MayInclude reports whether a model is of a possible author's family.
func (a Authors) MayInclude(model Authors) bool { return mayShareFamily(a.Possible, model.Families) }

// HasUnknown reports whether one of the authors is of unknown family.
func (a Authors) HasUnknown() bool { return slices.Contains(a.Families, vendors.UnknownFamily) }

// Known returns the authors without the unknown family, so that [Authors.Include]
// reports only what is certain.
func (a Authors) Known() Authors {
	a.Families = slices.DeleteFunc(slices.Clone(a.Families), func(f string) bool { return f == vendors.UnknownFamily })
	return a
}

// chosenByAgent reports whether the model is known only once the agent has named it.
func (a Authors) chosenByAgent() bool { return a.HasUnknown() && len(a.Models) == 0 }

func mayShareFamily(a, b []string) bool {
	hasUnknown := slices.Contains(a, vendors.UnknownFamily) || slices.Contains(b, vendors.UnknownFamily)
	return hasUnknown && len(a) > 0 && len(b) > 0 || ShareFamily(a, b)
}

// With returns the authors of something made from both.
func (a Authors) With(b Authors) Authors {
	if a.Covers(b) {
		return a
	}
	families := normalized(slices.Concat(a.Families, b.Families))
	possible := slices.DeleteFunc(normalized(slices.Concat(a.Possible, b.Possible)), func(family string) bool {
		return slices.Contains(families, family)
	})
	return Authors{Families: families, Possible: possible, Models: sorted(slices.Concat(a.Models, b.Models))}
}

// Covers reports whether a already has every name in b. It compares names as they are spelt, and does not normalise them.
func (a Authors) Covers(b Authors) bool {
	lacks := func(names []string, in ...[]string) bool {
		return slices.ContainsFunc(names, func(name string) bool {
			return !slices.ContainsFunc(in, func(list []string) bool { return slices.Contains(list, name) })
		})
	}
	return b.None() || !lacks(b.Families, a.Families) && !lacks(b.Possible, a.Families, a.Possible) && !lacks(b.Models, a.Models)
}

// Indirect returns the authors of something that may derive from a's work.
func (a Authors) Indirect() Authors {
	return Authors{Possible: normalized(slices.Concat(a.Families, a.Possible))}
}

// None reports whether no model had, or may have had, a part.
func (a Authors) None() bool { return len(a.Families)+len(a.Possible) == 0 }

func normalized(families []string) []string {
	var names []string
	for _, family := range families {
		names = append(names, vendors.NormalizeFamily(family))
	}
	return sorted(names)
}

func sorted(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}

// ShareFamily reports whether two lists have a family in common, however each spells it.
func ShareFamily(a, b []string) bool {
	b = normalized(b)
	return slices.ContainsFunc(normalized(a), func(family string) bool { return slices.Contains(b, family) })
}

// A Source says where the authors of a stage's field come from.
type Source int

// The sources.
const (
	Nobody       Source = iota // a count, a status, a name, or a person's answer
	Reply                      // the families that answered; a prompt passes on no authors
	ReviewReply                // likewise, but only as possible authors: a verdict is not work
	CommandInput               // those of CommandInputs, and possibly those of the tree
	Lessons                    // those with which the lessons were taught
	PatchFiles                 // those of the files in the patch
	Diff                       // those of the changes that it shows
	Body                       // those of the expression inside the container that gives it
)

// SourceOf returns where the authors of a field come from.
func SourceOf(traits kind.Traits, field string) Source {
	is := func(names ...string) bool { return slices.Contains(names, field) }
	switch {
	case traits.Authors() && is(kind.FieldText, kind.FieldOutput):
		return Reply
	case traits.Reviews() && is(kind.FieldSummary, kind.FieldFindings, kind.FieldReport):
		return ReviewReply
	case traits.RunsCommand && is(kind.FieldStdout, kind.FieldStderr, kind.FieldLog, kind.FieldStdoutFile, kind.FieldOutput):
		return CommandInput
	case traits.ReadsBrain && is(kind.FieldLessons, kind.FieldText):
		return Lessons
	case is(kind.FieldPatch), traits.AppliesPatches && is(kind.FieldCommit, kind.FieldBranch):
		return PatchFiles
	case is(kind.FieldDiff):
		return Diff
	case is(kind.FieldResult, kind.FieldResults, kind.FieldOutputs):
		return Body
	}
	return Nobody
}

// CommandInputs are the attributes whose authors are also those of what a command or a save prints and writes.
var CommandInputs = []string{kind.AttrCommand, kind.AttrStdin, kind.AttrEnv, kind.AttrReady, kind.AttrPath, kind.AttrText}
