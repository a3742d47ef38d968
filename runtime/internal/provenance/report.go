package provenance

import (
	"cmp"
	"maps"
	"slices"

	"dzplan/compiler/ir"
	"dzplan/internal/glob"
	"dzplan/internal/policy"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/run"
)

// Evidence says what the run has changed in the project and on branches, who
// wrote it, and which verdicts passed on it. It is nil if the history has not
// compared the last tree that it saw.
func (x *Index) Evidence() *run.Evidence {
	project := x.workspace("")
	tree := x.Latest("")
	if tree != project.latest.tree || !x.contents.has(project.base, tree) {
		return nil
	}
	report := &run.Evidence{Files: x.projectFiles(project, tree), Dropped: x.droppedWork()}
	for _, in := range x.history.Order {
		if in.Ended == nil {
			continue
		}
		if applied := in.Ended.Applied; applied != nil && applied.Mode == history.ModeBranch && !x.CommitIsGone(in) {
			if stage, last := x.history.LastOnBranch(applied.Branch); last == nil || stage == in.Address {
				report.Files = append(report.Files, x.branchFiles(applied)...)
			}
		}
		if review := in.Ended.Review; review != nil && review.MaybeOwnWork && in.Ended.State != history.Failed {
			report.MaybeOwnWork = append(report.MaybeOwnWork, in.Address)
		}
	}
	slices.SortStableFunc(report.Files, func(a, b run.ChangedFile) int {
		return cmp.Or(cmp.Compare(a.Branch, b.Branch), cmp.Compare(a.Path, b.Path))
	})
	slices.Sort(report.MaybeOwnWork)
	return report
}

func everyStage(ir.Address) bool { return true }

func (x *Index) projectFiles(project *workspace, tree effect.Tree) []run.ChangedFile {
	e := x.evidenceFrom(project.base, x.newVerdictSet(everyStage).addTree(project), nil)
	paths := x.withoutArtifacts(project, project.base, tree)
	log := x.attributor(paths).writesIn(project, now)
	var report []run.ChangedFile
	for _, path := range paths {
		log[path] = x.withoutDropped(log, path)
		file := e.describe(path, tree, log)
		file.Authors = x.authorsSince(log, path, 0).Families
		file.FromRun = x.inherited(path).Run
		if file.FromRun != "" && x.contents.at(tree, path) == x.contents.at(x.history.Opened.Base, path) {
			file.ByPerson = false
		}
		report = append(report, file)
	}
	ignored := x.ignoredWrites(project)
	for _, path := range slices.Sorted(maps.Keys(ignored)) {
		if !slices.Contains(paths, path) {
			report = append(report, run.ChangedFile{
				Path: string(path), Authors: ignored[path].authors.Families, Hidden: true,
				Checks: addresses(e.checksAfter(path, ignored[path])),
			})
		}
	}
	return report
}

func (x *Index) branchFiles(applied *history.Applied) []run.ChangedFile {
	var report []run.ChangedFile
	captures := x.captures(applied.Patches)
	for _, p := range captures {
		if !x.contents.has(p.Base, p.Tree) {
			continue
		}
		e := x.evidenceFrom(p.Base, x.verdictsOnPatch(p, captures, everyStage), nil)
		log := x.attributor(p.Files).writesIn(p.workspace, p.seq)
		for _, path := range p.Files {
			file := e.describe(path, p.Tree, log)
			file.Branch = applied.Branch
			file.Authors = x.authorsSince(log, path, p.workspace.forkSeq).Families
			report = append(report, file)
		}
	}
	return report
}

func (e *evidence) describe(path effect.FileName, tree effect.Tree, log writeLog) run.ChangedFile {
	content := e.contents.at(tree, path)
	file := run.ChangedFile{
		Path:       string(path),
		ByPerson:   true,
		Checks:     addresses(e.checksOf(path, content)),
		JudgesWork: policy.JudgesWork(string(path), e.contents.at(e.base, path) != ""),
	}
	file.Waived = addresses(e.waiversOf(path, content))
	_, file.Accepted = e.edits[editID{path, content}]
	for _, w := range log[path] {
		left, known := e.leftAs(w.span, path)
		if !w.traits.Reviews() && (!known || left == content) {
			file.ByPerson = false
		}
		file.ByCommand = file.ByCommand || w.traits.CarriesAuthors()
		file.Undeclared = file.Undeclared || w.traits.Authors() && !glob.Match(w.writes, string(path))
	}
	for _, v := range e.reviewsOf(path, content) {
		file.Reviews = append(file.Reviews, run.Reviewer{Stage: v.stage, Family: v.result.Family, Debt: v.result.Review.Debt})
	}
	file.Hidden = file.Reviews == nil && slices.ContainsFunc(e.verdicts, func(j judged) bool {
		return j.result.Review != nil && slices.Contains(j.result.Review.Hidden, path)
	})
	return file
}

func addresses(verdicts []*verdict) []ir.Address {
	var stages []ir.Address
	for _, v := range verdicts {
		stages = append(stages, v.stage)
	}
	return stages
}

// A Leftover is a file that a run leaves in the project, for a later run to judge.
type Leftover struct {
	Path          effect.FileName
	Before, After effect.Content // at the run's base, and as last seen
	Authors       policy.Authors
	ByStage       bool // a stage or an earlier run changed it, and not only a person
	Reviewed      bool // a review passed it as last seen
	Artifact      bool
	Inherited     bool        // from an earlier run
	LastWrite     history.Seq // when the last stage to change it began
}

// Leftovers returns every path in which the project, as last seen, differs from
// the run's base, and the artifacts that it has.
func (x *Index) Leftovers() []Leftover {
	project := x.workspace("")
	tree := x.Latest("")
	if !x.contents.has(project.base, tree) {
		return nil
	}
	e := x.evidenceFrom(project.base, x.newVerdictSet(everyStage).addTree(project), nil)
	artifacts := x.Artifacts("", tree)
	paths := sortedSet(slices.Concat(x.contents.diff(project.base, tree), artifacts))
	log := x.attributor(paths).writesIn(project, now)
	leftovers := make([]Leftover, len(paths))
	for i, path := range paths {
		content := x.contents.at(tree, path)
		leftovers[i] = Leftover{
			Path: path, Before: x.contents.at(project.base, path), After: content,
			Authors:   x.authorsSince(log, path, 0),
			ByStage:   len(log[path]) > 0 || x.inherited(path).Run != "",
			Reviewed:  len(e.reviewsOf(path, content)) > 0,
			Artifact:  slices.Contains(artifacts, path),
			Inherited: x.inherited(path).Run != "",
		}
		for _, w := range log[path] {
			leftovers[i].LastWrite = max(leftovers[i].LastWrite, w.began)
		}
	}
	return leftovers
}
