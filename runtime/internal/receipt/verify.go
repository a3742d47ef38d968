package receipt

import (
	"context"
	"slices"
	"strings"

	"dzplan/internal/glob"
	"dzplan/internal/spell"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/git"
	"dzplan/runtime/internal/snapshot"
	"dzplan/runtime/run"
)

// Verify says, of each path of the project that a range changes, whether receipts have the
// required evidence for it. It reads two trees and the notes, and no commit in between.
func Verify(ctx context.Context, r *git.Repository, environ []string, req run.Verify) (*run.Verification, error) {
	if err := checkRequest(req); err != nil {
		return nil, err
	}
	v := &verifier{ctx: ctx, require: req.Require, trusts: map[*receipt]trust{}}
	var err error
	if req.Signers != "" {
		v.signers, err = openSigners(req.Signers, environ)
		if err != nil {
			return nil, err
		}
		defer v.signers.close()
	}
	g := r.With("GIT_NO_REPLACE_OBJECTS=1") // a replacement could show another tree than the one that is merged
	result := &run.Verification{Files: []run.VerifiedFile{}}
	result.Base, result.Tip, err = resolveRange(ctx, g, req.Range)
	if err != nil {
		return nil, err
	}
	changes, err := git.DiffTrees(ctx, g, result.Base, result.Tip)
	if err != nil {
		return nil, err
	}
	var paths []*changedPath
	byName := map[effect.FileName]*changedPath{}
	for _, c := range changes {
		name := effect.FileName(c.Path)
		if !strings.HasPrefix(c.Path, r.Prefix) || glob.Match(req.Exclude, c.Path) {
			result.Excluded = append(result.Excluded, quoted(name))
			continue
		}
		byName[name] = &changedPath{name: name, base: snapshot.ContentOf(c.Old), tip: snapshot.ContentOf(c.New)}
		paths = append(paths, byName[name])
	}
	result.Warnings, err = readAll(ctx, g, func(r *receipt) {
		result.Receipts++
		for _, file := range r.Files {
			if p := byName[file.Path]; p != nil {
				p.claims = append(p.claims, claim{file, r})
			}
		}
		r.Files = nil // the other paths need not stay in memory
	})
	if err != nil {
		return nil, err
	}
	if v.signers != nil && result.Receipts > 0 { // with no receipt, the list is not what failed
		result.Warnings = append(result.Warnings, v.signers.warnings...)
	}
	for _, p := range paths {
		result.Files = append(result.Files, v.verify(p))
	}
	if v.err != nil {
		return nil, v.err
	}
	return result, nil
}

func quoted(name effect.FileName) string {
	text, _ := name.MarshalText() // it cannot fail
	return string(text)
}

func checkRequest(req run.Verify) error {
	known := []string{string(run.RequireReview), string(run.RequireCheck), string(run.RequireApproval)}
	if len(req.Require) == 0 {
		return run.Failf(run.BadUsage, "nothing is required; name at least one of %s", strings.Join(known, ", "))
	}
	for _, name := range req.Require {
		if !slices.Contains(known, string(name)) {
			return run.Failf(run.BadUsage, "cannot require %q; %s", name, spell.Hint(string(name), known))
		}
	}
	for _, pattern := range req.Exclude {
		if err := glob.Check(pattern); err != nil {
			return run.Failf(run.BadUsage, "cannot exclude %q: %v", pattern, err)
		}
	}
	return nil
}
