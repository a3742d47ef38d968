package receipt

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/snapshot"
	"dzplan/runtime/run"
)

// Build returns the receipt of a run for a commit of the project, as a line for [Store].
//
// Of each path it keeps the version that the commit has. If the commit has changed the
// path in some other way, it keeps the run's, so that [Verify] can say so. It leaves out a
// change that was not committed, whose very name may be private.
func Build(
	ctx context.Context, store *snapshot.Store, commit string, a effect.Attestation, signer Signer,
) (string, run.Attested, error) {
	summary := run.Attested{Commit: commit, Signed: signer.key != "", Scripted: a.Scripted, OpenDebts: len(openDebts(a))}
	c, err := newConverter(ctx, store, commit, a)
	if err != nil {
		return "", summary, err
	}
	defer c.close()
	versions := map[effect.FileName][]effect.AttestedFile{}
	for _, file := range a.Files {
		file, err := c.convert(ctx, file)
		if err != nil {
			return "", summary, err
		}
		versions[file.Path] = append(versions[file.Path], file)
	}
	a.Files = []effect.AttestedFile{}
	for _, path := range slices.Sorted(maps.Keys(versions)) {
		committed := snapshot.ContentOf(c.inCommit[string(path)])
		file := bestVersion(versions[path], committed)
		switch committed {
		case file.Content:
			summary.Files = append(summary.Files, string(path))
			if isRejected(file) {
				summary.Rejected = append(summary.Rejected, string(path))
			}
		case file.Before, "":
			summary.Absent = append(summary.Absent, string(path))
			continue
		default:
			summary.Differ = append(summary.Differ, string(path))
		}
		a.Files = append(a.Files, file)
	}
	e, err := newEnvelope(commit, a)
	if err != nil {
		return "", summary, err
	}
	e.Signature, err = signer.sign(ctx, e.Statement)
	if err != nil {
		return "", summary, err
	}
	line, err := json.Marshal(e)
	return string(line), summary, err
}

// bestVersion returns the version with the committed content and the most evidence, or else the first.
// A version that was rejected in the project is not replaced by the patch that it came from.
func bestVersion(versions []effect.AttestedFile, committed effect.Content) effect.AttestedFile {
	if latest := versions[0]; latest.Content == committed && isRejected(latest) {
		return latest
	}
	score := func(f effect.AttestedFile) int {
		if f.Content != committed {
			return -1
		}
		return len(f.Checks) + len(f.Reviews) + len(f.Approvals)
	}
	return slices.MaxFunc(versions, func(a, b effect.AttestedFile) int { return score(a) - score(b) })
}

func isRejected(f effect.AttestedFile) bool { return len(f.FailedChecks)+len(f.FailedReviews) > 0 }

// Write is [Store] for a repository that other runs may be writing to.
func Write(ctx context.Context, store *snapshot.Store, commit, line string) error {
	unlock, err := snapshot.LockDeliveries(ctx, store.Project(), false)
	if err != nil {
		return err
	}
	defer unlock()
	return Store(ctx, store.Project(), commit, line)
}
