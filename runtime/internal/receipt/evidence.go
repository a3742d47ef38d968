package receipt

// What passed on which content is decided in package provenance, when a receipt is made. This file
// decides only what no single run can know: which receipts count, and whether the reviews in
// several of them join up. For example, with x0 at the base of the range and x3 at its tip:
//
//	run A     reviewed x0 → x1
//	a person  committed x1 → x2
//	run B     reviewed x2 → x3
//
// A review passed on x3, but nobody saw x1 → x2, so the path is not reviewed.

import (
	"context"
	"fmt"
	"slices"

	"dzplan/internal/debt"
	"dzplan/internal/policy"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/provenance"
	"dzplan/runtime/run"
)

// A changedPath is one that differs between the ends of a range.
type changedPath struct {
	name      effect.FileName
	base, tip effect.Content
	claims    []claim
}

// A claim is what one receipt says about a path.
type claim struct {
	effect.AttestedFile
	receipt *receipt
}

type verifier struct {
	ctx     context.Context
	require []run.Requirement
	signers *signers // nil if any receipt counts
	trusts  map[*receipt]trust
	err     error // the first from checking a signature
}

// trust says how far a receipt counts.
type trust struct {
	signer  string
	genuine bool                // it is of a real run, so its authors are right
	problem *run.ReceiptProblem // why it is no evidence
}

func problem(reason, format string, args ...any) *run.ReceiptProblem {
	return &run.ReceiptProblem{Reason: reason, Detail: fmt.Sprintf(format, args...)}
}

// trustIn judges a receipt when it is first needed, since a signature costs a process.
func (v *verifier) trustIn(r *receipt) trust {
	t, known := v.trusts[r]
	if !known {
		t = v.judge(r)
		v.trusts[r] = t
	}
	return t
}

func (v *verifier) judge(r *receipt) (t trust) {
	t.signer, t.problem = v.authenticate(r)
	if t.problem != nil {
		return t
	}
	if r.Scripted {
		t.problem = problem("scripted", "run %.64s had scripted replies", r.Run)
		return t
	}
	t.genuine = true
	if open := openDebts(r.Attestation); len(open) > 0 {
		t.problem = problem("open-debt", "run %.64s has an open debt for %.64s; settle it, and attest again", r.Run, open[0].Stage)
	}
	return t
}

func (v *verifier) authenticate(r *receipt) (signer string, _ *run.ReceiptProblem) {
	switch {
	case !r.isIntact():
		return "", problem("altered", "the receipt of run %.64s does not match its checksum", r.Run)
	case v.signers == nil:
		return "", nil
	case r.Signature == "":
		return "", problem("unsigned", "the receipt of run %.64s is not signed", r.Run)
	}
	var listed bool
	if v.err == nil {
		signer, listed, v.err = v.signers.signerOf(v.ctx, r)
	}
	switch {
	case signer != "":
		return signer, nil
	case listed:
		return "", problem("bad-signature",
			"the signature on the receipt of run %.64s is not valid, or its key is not allowed for the namespace %s", r.Run, namespace)
	}
	return "", problem("unknown-signer", "the receipt of run %.64s is not signed by an allowed signer", r.Run)
}

func (v *verifier) verify(p *changedPath) run.VerifiedFile {
	file := run.VerifiedFile{Path: quoted(p.name)}
	slices.SortStableFunc(p.claims, func(a, b claim) int { return a.receipt.Started.Compare(b.receipt.Started) })
	var current []claim // those that count, and are about the content at the tip
	var rejected *run.ReceiptProblem
	for _, c := range p.claims {
		if c.Content != p.tip {
			continue
		}
		t := v.trustIn(c.receipt)
		if t.problem != nil {
			rejected = t.problem
			continue
		}
		current = append(current, c)
		file.Runs = append(file.Runs, c.receipt.Run)
		if t.signer != "" {
			file.Signers = append(file.Signers, t.signer)
		}
	}
	file.Runs = slices.Compact(file.Runs)
	file.Signers = slices.Compact(slices.Sorted(slices.Values(file.Signers)))

	var problems []*run.ReceiptProblem
	switch {
	case current != nil:
		problems = v.missingEvidence(p, current)
	case rejected != nil:
		problems = append(problems, rejected)
	default:
		problems = append(problems, noReceipt(p))
	}
	for _, found := range problems {
		if found != nil {
			file.Problems = append(file.Problems, *found)
		}
	}
	return file
}

func noReceipt(p *changedPath) *run.ReceiptProblem {
	var last *receipt
	since := map[effect.Content]bool{p.base: true} // what runs have made of the base's content
	for _, c := range p.claims {
		if since[c.Before] && c.Content != p.base {
			since[c.Content] = true
			last = c.receipt
		}
	}
	if last != nil {
		return problem("changed", "it has changed since run %.64s", last.Run)
	}
	return problem("no-receipt", "no receipt has it with this content")
}

// missingEvidence returns a problem, or nil, for each requirement.
func (v *verifier) missingEvidence(p *changedPath, current []claim) (problems []*run.ReceiptProblem) {
	if slices.Contains(v.require, run.RequireReview) {
		problems = append(problems, v.missingReview(p, current[len(current)-1]))
	}
	if slices.Contains(v.require, run.RequireCheck) {
		problems = append(problems, missingCheck(current))
	}
	if slices.Contains(v.require, run.RequireApproval) {
		problems = append(problems, missingApproval(current))
	}
	return problems
}

func missingCheck(current []claim) *run.ReceiptProblem {
	if slices.ContainsFunc(current, func(c claim) bool { return len(c.Checks) > 0 }) {
		return nil
	}
	if latest := current[len(current)-1]; len(latest.FailedChecks) > 0 {
		return problem("no-check", "the check %.64s did not pass on this content", latest.FailedChecks[0])
	}
	return problem("no-check", "no check passed on this content")
}

func missingApproval(current []claim) *run.ReceiptProblem {
	missing := problem("no-approval", "nobody approved this content")
	for _, c := range current {
		for _, approval := range c.Approvals {
			if !approval.InAdvance {
				return nil
			}
			missing = problem("no-approval", "%.64s was answered before it was asked, so nobody approved this content", approval.Stage)
		}
	}
	return missing
}

// A review is one reviewed diff, and the claim that has it.
type review struct {
	effect.ReviewedDiff
	in *claim
}

func (v *verifier) missingReview(p *changedPath, latest claim) *run.ReceiptProblem {
	byStart := map[effect.Content][]review{}
	byBefore := map[effect.Content][]*claim{}
	byContent := map[effect.Content][]*claim{}
	for i := range p.claims {
		c := &p.claims[i]
		byBefore[c.Before] = append(byBefore[c.Before], c)
		byContent[c.Content] = append(byContent[c.Content], c)
		for _, diff := range c.Reviews {
			byStart[diff.From] = append(byStart[diff.From], review{diff, c})
		}
	}
	var dependent string // why a review on the way does not count
	reached := provenance.Reachable([]effect.Content{p.base}, func(from effect.Content) (next []effect.Content) {
		if from == p.tip {
			return nil
		}
		for _, r := range byStart[from] {
			switch {
			case v.trustIn(r.in.receipt).problem != nil:
			case r.Debt != "" && r.Debt != debt.Settled:
				dependent = fmt.Sprintf("%.64s is a review by an author's family, whose debt was waived and not settled", r.Stage)
			case r.Whole && v.earlierAuthors(r, byBefore, byContent).Include(policy.WrittenBy(r.Family)):
				dependent = fmt.Sprintf("%.64s is a review by %.64s, which wrote part of the change in an earlier run", r.Stage, r.Family)
			default:
				next = append(next, r.To)
			}
		}
		return next
	})
	switch {
	case reached[p.tip]:
		return nil
	case len(latest.FailedReviews) > 0:
		return problem("no-review", "the review %.64s did not pass on this content", latest.FailedReviews[0])
	case dependent != "":
		return problem("no-review", "%s", dependent)
	case slices.ContainsFunc(latest.Reviews, func(d effect.ReviewedDiff) bool { return d.To == p.tip }):
		return problem("no-review", "only part of its change since the base was reviewed")
	case latest.Hidden:
		return problem("no-review", "the reviewer could not read it")
	}
	return problem("no-review", "no review passed on this content")
}

// earlierAuthors returns the authors that receipts give for the part of a review's diff that was
// there before its run began, of whom that run knew nothing. It follows the earlier runs from
// both ends of that part, since a person's edit may lie between them.
func (v *verifier) earlierAuthors(r review, byBefore, byContent map[effect.Content][]*claim) (authors policy.Authors) {
	follow := func(start, end effect.Content, links map[effect.Content][]*claim, otherEnd func(*claim) effect.Content) {
		provenance.Reachable([]effect.Content{start}, func(content effect.Content) (next []effect.Content) {
			if content == end {
				return nil
			}
			for _, c := range links[content] {
				if c.receipt.Started.Before(r.in.receipt.Started) && v.trustIn(c.receipt).genuine {
					authors = authors.With(policy.WrittenBy(c.Authors...))
					next = append(next, otherEnd(c))
				}
			}
			return next
		})
	}
	follow(r.From, r.in.Before, byBefore, func(c *claim) effect.Content { return c.Content })
	follow(r.in.Before, r.From, byContent, func(c *claim) effect.Content { return c.Before })
	return authors
}
