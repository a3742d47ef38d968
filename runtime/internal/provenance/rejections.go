package provenance

import (
	"slices"

	"dzplan/internal/glob"
	"dzplan/runtime/internal/effect"
)

// failedChecks returns the checks that did not pass on this content, and that no later pass supersedes.
func (e *evidence) failedChecks(path effect.FileName, content effect.Content) []*verdict {
	return e.rejections(e.checksOf(path, content), func(j judged) bool { return j.traits.Checks() && e.saw(j, path, content) })
}

// failedReviews returns the reviews that did not pass on this content, and that no later pass supersedes.
func (e *evidence) failedReviews(path effect.FileName, content effect.Content) []*verdict {
	return e.rejections(e.reviewsOf(path, content), func(j judged) bool { return e.diffEndsIn(j.verdict, path, content) })
}

// rejections returns the selected verdicts that said no or were waived, apart from those that one of passes supersedes.
func (e *evidence) rejections(passes []*verdict, selects func(judged) bool) []*verdict {
	var found []*verdict
	for _, j := range e.verdicts {
		if j.passed() && j.result.Waiver == nil || !selects(j) {
			continue
		}
		if !slices.ContainsFunc(passes, func(pass *verdict) bool { return e.supersedes(pass, j) }) {
			found = append(found, j.verdict)
		}
	}
	return found
}

// supersedes reports whether a pass is a later round of a rejection's stage, or came after a
// change to the files that the rejection covers. So tests that fail before the code is written
// do not count against the test files, but a linter that passes does not make up for failed tests.
func (e *evidence) supersedes(pass *verdict, rejection judged) bool {
	if pass.began < rejection.began {
		return false
	}
	if e.sameLineage(pass, rejection.verdict) {
		return true
	}
	if !e.contents.has(rejection.after, pass.tree) {
		return false
	}
	return len(glob.Within(rejection.covers, e.withoutArtifacts(pass.workspace, rejection.after, pass.tree))) > 0
}
