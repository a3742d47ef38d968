package engine

import (
	"github.com/zclconf/go-cty/cty"

	"dzplan/internal/glob"
	"dzplan/internal/kind"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/history"
)

type applyArgs struct {
	Patches []cty.Value `attr:"patch"`
	Mode    string      `attr:"mode"`
	Branch  string      `attr:"branch"`
	Message string      `attr:"message"`
	Protect []string    `attr:"protect"`
	Attest  bool        `attr:"attest"`
}

func init() {
	register(kind.Apply, runApply, fieldFuncs{
		kind.FieldFiles:  filesField,
		kind.FieldCommit: stringField(func(e *history.Ended) string { return e.Applied.Commit }),
		kind.FieldBranch: stringField(func(e *history.Ended) string { return e.Applied.Branch }),
	})
}

func runApply(t *task, args applyArgs) {
	patches := t.engine.patchesOf(args.Patches)
	t.patches = patches
	t.frame.heed(t.stage.Attrs[kind.AttrPatch])
	if args.Mode != history.ModeBranch {
		for _, p := range patches {
			for _, file := range p.Files {
				t.claim.writes = append(t.claim.writes, glob.Literal(string(file)))
			}
			t.claim.replaces = append(t.claim.replaces, p.Files...)
		}
	}
	toLand, decided := t.keepLandedPatches(args.Mode)
	if decided {
		return
	}
	apply := &effect.Apply{Patches: contents(toLand), Mode: args.Mode, Message: args.Message, Protect: args.Protect}
	if args.Mode == history.ModeCommit && t.inSharedCheckout() {
		apply.Target = &effect.Target{}
	}
	admitEffect(t, func() *wait {
		if failure := t.requireSameBase(toLand, apply.Target); failure != nil {
			t.fail(failure)
			return nil
		}
		if failure := t.addCommitOptions(apply, args); failure != nil {
			t.fail(failure)
			return nil
		}
		t.start()
		if args.Mode != history.ModeBranch {
			t.recordGiven(t.engine.authorsOfPatches(patches))
		}
		if apply.Target != nil {
			apply.Target.Ref = t.engine.history.Target
		}
		if args.Attest {
			apply.Attest = t.attestation(args.Mode)
		}
		orderRepeatable(t, apply, func(r effect.ApplyResult) {
			t.recordChange(r.TreeChange, 0)
			if r.Moved != nil {
				t.awaitTarget(r.Moved)
				return
			}
			t.warnOfSkippedHooks(r.SkippedHooks)
			t.end(history.Ended{
				State: history.OK, Files: r.Changed, Before: r.Before, Tree: r.Tree,
				Applied: &history.Applied{Patches: patches, Mode: args.Mode, Commit: r.Commit, Branch: r.Branch, Base: r.Base},
			})
		})
		return nil
	})
}
