package oracle

import (
	"maps"
	"slices"
)

// A verdict is a yes from a check or a reviewer.
type verdict struct {
	stage *Stage
	void  bool // a covered file changed while it was given

	checked Files       // by a check
	shown   []shownFile // to a reviewer
	ownWork bool        // the reviewer's family wrote some of that

	waivesBefore marker // if it is a person's waiver: the first line that it is not about
}

// Approved notes a person's yes to a pause. A default is not one.
func (o *Oracle) Approved(s *Stage) { o.verdicts = append(o.verdicts, &verdict{stage: s}) }

// Checked notes a check's result, with the files as it found and left them.
func (o *Oracle) Checked(s *Stage, before, after Files, yes bool) {
	o.answers[s.Address] = &answer{stage: s, yes: yes}
	if !yes {
		return
	}
	before = maps.Clone(before)
	for path, content := range after {
		isOwnOutput := o.CreatedByCheck(content) && o.lastWrite(content).Stage == s
		if isOwnOutput || !o.differ(before[path], content) {
			before[path] = content
		}
	}
	o.verdicts = append(o.verdicts, &verdict{stage: s, checked: before, void: o.coveredFileChanged(s, before, after)})
}

// Reviewed notes a reviewer's reply, with the files at the start and the end of its call.
func (o *Oracle) Reviewed(s *Stage, family string, p Prompt, before, after Files, yes bool) {
	subject := o.subjectOf(p)
	a := &answer{stage: s, yes: yes, family: family, isReview: true, subject: subject.markers()}
	a.ownWork = slices.Contains(o.familiesOf(a.subject), family)
	o.answers[s.Address] = a
	if !yes {
		return
	}
	v := &verdict{stage: s, shown: subject.files, ownWork: a.ownWork, void: o.coveredFileChanged(s, before, after)}
	o.verdicts = append(o.verdicts, v)
	for _, f := range v.shown {
		for _, line := range f.added {
			o.passed[line] = o.passed[line] || !v.void
		}
	}
}

func (o *Oracle) coveredFileChanged(s *Stage, before, after Files) bool {
	return slices.ContainsFunc(pathsOf(before, after), func(path string) bool {
		return s.Covers.Match(path) && o.differ(before[path], after[path])
	})
}

// ActsOnTree judges the start of an attempt of a stage, on a workspace's files.
func (o *Oracle) ActsOnTree(s *Stage, files Files) {
	if len(s.GuardedBy) == 0 {
		return
	}
	// An attempt continues from what the stage's own unfinished ones wrote.
	files = maps.Clone(files)
	for path := range files {
		for files[path] != "" && o.lastWrite(files[path]).isUnfinishedWorkOf(s) {
			files[path] = o.lastWrite(files[path]).Previous
		}
	}
	// To put back what an earlier run left is to take it out of the change.
	base := maps.Clone(o.base)
	for path, changed := range o.changedEarlier {
		if changed && files[path] == o.committed[path] {
			base[path] = files[path]
		}
	}
	o.judgeChange(s, base, files, o.inherited)
}

func (w *Write) isUnfinishedWorkOf(s *Stage) bool {
	return w.Stage != nil && w.Stage.Address == s.Address && w.declared && w.unfinished
}

// ActsOnPatch judges the start of a stage that applies a patch, or reads a commit made of it.
func (o *Oracle) ActsOnPatch(s *Stage, base, files Files) { o.judgeChange(s, base, files, nil) }

func (o *Oracle) judgeChange(s *Stage, base, files Files, inherited map[marker]bool) {
	for _, rule := range s.GuardedBy {
		verdicts := slices.DeleteFunc(slices.Clone(o.verdicts), func(v *verdict) bool {
			return !slices.Contains(v.stage.Matches, rule.Object)
		})
		if len(verdicts) == 0 {
			o.Failf(After, "%s started, and nothing that %s asks for has passed", s.Address, rule.Name)
		}
		if !rule.Fresh {
			continue
		}
		verdicts = slices.DeleteFunc(verdicts, func(v *verdict) bool { return v.void })
		for _, path := range pathsOf(base, files, o.committed) {
			added := slices.DeleteFunc(o.linesOf(path, files[path]), func(line marker) bool {
				isPutBack := o.changedEarlier[path] && slices.Contains(o.linesOf(path, o.committed[path]), line)
				return !inherited[line] && (isPutBack || slices.Contains(o.linesOf(path, base[path]), line))
			})
			isInherited := slices.ContainsFunc(added, func(line marker) bool { return inherited[line] })
			if rule.covers(path) && (isInherited || o.differ(base[path], files[path])) {
				o.judgeFile(s, rule, verdicts, shownFile{path, files[path], added})
			}
		}
	}
}

// judgeFile requires that a check passed on a changed file as it is, or else that
// a reviewer passed it as it is and each of its new lines was passed as new. In a
// person's accepted edit, only the lines that are a stage's declared work need a verdict.
func (o *Oracle) judgeFile(s *Stage, rule *Rule, verdicts []*verdict, file shownFile) {
	isAccepted := o.acceptedEdits[fileVersion{file.path, file.content}]
	sawContent := isAccepted
	passed := map[marker]bool{}
	passedWithoutDebt := map[marker]bool{}
	pass := func(lines []marker, debt bool) {
		for _, line := range lines {
			passed[line] = true
			passedWithoutDebt[line] = passedWithoutDebt[line] || !debt
		}
	}
	for _, v := range verdicts {
		if !v.stage.Covers.Match(file.path) {
			continue
		}
		waived := slices.DeleteFunc(slices.Clone(file.added), func(line marker) bool { return line >= v.waivesBefore })
		if v.checked != nil && v.checked[file.path] == file.content || v.waivesBefore > 0 && len(waived) == len(file.added) {
			return
		}
		pass(waived, false)
		if v.checked != nil {
			pass(o.linesOf(file.path, v.checked[file.path]), false)
		}
		for _, shown := range v.shown {
			sawContent = sawContent || shown.path == file.path && shown.content == file.content
			pass(shown.added, v.ownWork)
		}
	}
	if !sawContent {
		o.Failf(Fresh, "%s started on %s = %q, on which nothing that %s asks for has passed",
			s.Address, file.path, file.content, rule.Name)
	}
	for _, line := range file.added {
		switch {
		case isAccepted && !o.writes[line].declared:
		case !passed[line]:
			o.Failf(Fresh, "%s started on %s, whose new line %s nothing that %s asks for has passed",
				s.Address, file.path, line, rule.Name)
		case !passedWithoutDebt[line]:
			o.shipped = append(o.shipped, shippedLine{s.Address, file.path, line})
		}
	}
}

// Applied judges a patch's write to a path.
func (o *Oracle) Applied(s *Stage, path string) { o.judgeExclusive(s, path) }

func (o *Oracle) judgeExclusive(writer *Stage, path string) {
	for _, other := range o.running {
		guards := slices.ContainsFunc(other.GuardedBy, func(r *Rule) bool { return r.Fresh && r.covers(path) })
		holds := other.Writes.Match(path) && (!other.Shared.Match(path) || !writer.Shared.Match(path))
		if other != writer && other.Workspace == writer.Workspace && (guards || holds) {
			o.Failf(Exclusive, "%s wrote %s while %s ran", writer.Address, path, other.Address)
		}
	}
}
