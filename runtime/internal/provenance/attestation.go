package provenance

import (
	"cmp"
	"slices"

	"dzplan/compiler/ir"
	"dzplan/internal/debt"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/history"
)

// An attester collects the evidence for a receipt.
type attester struct {
	*Index
	effect.Attestation
	debts     map[ir.Address]debt.Debt
	approvals []approval
}

// Attest returns the evidence for the project's files as last seen, and for each commit
// that an apply made. Closed has the debts that were settled or waived, by review.
func (x *Index) Attest(program *ir.Program, closed map[ir.Address]debt.Debt) effect.Attestation {
	a := x.newAttester(program, closed)
	trees := []effect.Tree{x.Latest("")}
	var patches [][]history.Patch
	for _, in := range x.history.Order {
		ended := in.LastResult()
		if ended == nil || ended.Applied == nil || ended.Applied.Commit == "" {
			continue
		}
		patches = append(patches, ended.Applied.Patches)
		if ended.Applied.Mode == history.ModeCommit && in.Workspace == "" && !slices.Contains(trees, ended.Tree) {
			trees = append(trees, ended.Tree)
		}
	}
	a.addProject(trees)
	for _, together := range patches {
		a.addPatches(together)
	}
	return a.Attestation
}

// AttestPatches returns the evidence for patches that are about to be committed together.
func (x *Index) AttestPatches(program *ir.Program, patches []history.Patch) effect.Attestation {
	a := x.newAttester(program, nil)
	a.addPatches(patches)
	return a.Attestation
}

func (x *Index) newAttester(program *ir.Program, closed map[ir.Address]debt.Debt) *attester {
	h := x.history
	a := &attester{Index: x, debts: map[ir.Address]debt.Debt{}, approvals: x.approvals()}
	a.Attestation = effect.Attestation{
		Run: h.Settings.ID, Started: h.OpenedAt, Plan: h.Opened.Plan, Digest: h.Digest, Base: h.Opened.Commit,
		Scripted: h.Settings.Mocked,
	}
	for _, owed := range x.Debts(program) {
		d := closed[owed.Stage]
		d.State = cmp.Or(d.State, debt.Open)
		a.debts[owed.Stage] = d
		a.Attestation.Debts = append(a.Attestation.Debts, effect.AttestedDebt{
			Stage: x.nameOf(owed.Stage), Authors: owed.Authors, Reviewer: owed.Reviewer, State: d.State,
		})
	}
	return a
}

func (x *Index) nameOf(addr ir.Address) string { return x.history.Instances[addr].Name }

func (x *Index) namesOf(stages []ir.Address) []string {
	var names []string
	for _, addr := range stages {
		names = append(names, x.nameOf(addr))
	}
	return sortedSet(names)
}

func (a *attester) addProject(trees []effect.Tree) {
	project := a.workspace("")
	set := a.newVerdictSet(everyStage).addTree(project)
	e := a.evidenceFrom(project.base, set, nil)
	var shown []effect.FileName // with `since`, these may be paths that the run did not change
	for _, v := range set.found {
		if v.result.Review != nil {
			for _, diff := range a.diffsOf(v) {
				shown = append(shown, diff.Files...)
			}
		}
	}
	for _, tree := range trees {
		if !a.contents.has(project.base, tree) {
			continue
		}
		paths := sortedSet(append(a.contents.diff(project.base, tree), shown...))
		log := a.attributor(paths).writesIn(project, now)
		for _, path := range paths {
			log[path] = a.withoutDropped(log, path)
			file := a.file(e, path, tree, log)
			file.Authors = a.authorsSince(log, path, 0).Families
			file.Approvals = a.approvalsOf(path, file.Content, project, set)
			a.Files = append(a.Files, file)
		}
	}
}

func (a *attester) addPatches(patches []history.Patch) {
	captures := a.captures(patches)
	for _, p := range captures {
		if !a.contents.has(p.Base, p.Tree) {
			continue
		}
		set := a.verdictsOnPatch(p, captures, everyStage)
		e := a.evidenceFrom(p.Base, set, nil)
		log := a.attributor(p.Files).writesIn(p.workspace, p.seq)
		for _, path := range p.Files {
			file := a.file(e, path, p.Tree, log)
			file.Authors = a.authorsSince(log, path, p.workspace.forkSeq).Families
			file.Approvals = a.approvalsOf(path, file.Content, p.workspace, set)
			a.Files = append(a.Files, file)
		}
	}
}

func (a *attester) file(e *evidence, path effect.FileName, tree effect.Tree, log writeLog) effect.AttestedFile {
	described := e.describe(path, tree, log)
	file := effect.AttestedFile{
		Path: path, Before: a.contents.at(e.base, path), Content: a.contents.at(tree, path),
		Checks: a.namesOf(described.Checks), Waived: a.namesOf(described.Waived), Hidden: described.Hidden,
	}
	file.ByPerson = described.ByPerson && file.Before != file.Content && a.inherited(path).Run == ""
	file.FailedChecks = a.namesOf(addresses(e.failedChecks(path, file.Content)))
	file.FailedReviews = a.namesOf(addresses(e.failedReviews(path, file.Content)))
	if len(file.FailedChecks) > 0 {
		file.Checks = nil
	}
	for _, step := range e.edges[path] {
		if step.to == file.Content && len(file.FailedReviews) > 0 {
			continue
		}
		diff := effect.ReviewedDiff{
			Stage: a.nameOf(step.by.stage), Family: step.by.result.Family, From: step.from, To: step.to, Whole: step.whole,
		}
		if step.by.result.Review.Debt {
			d, owed := a.debts[step.by.stage]
			if !owed {
				continue // a later round has replaced it
			}
			diff.Debt = d.State
			if d.State == debt.Settled {
				diff.Family = d.Closed.Family
			}
		}
		if !slices.Contains(file.Reviews, diff) {
			file.Reviews = append(file.Reviews, diff)
		}
	}
	return file
}
