package engine

import (
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/run"
)

// attestation returns the evidence for the patches of an apply that is asked for a receipt.
// It is nil, with a warning, if the apply makes no commit in the project's repository.
func (t *task) attestation(mode string) *effect.Attestation {
	e := t.engine
	if mode == history.ModeBranch || mode == history.ModeCommit && t.frame.workspace.addr == "" {
		return new(e.provenance().AttestPatches(e.program, t.patches))
	}
	t.record(history.Fact{Warned: &run.Warning{
		Stage: t.addr, Kind: run.NoReceipt, Detail: "it makes no commit in the project; commit the work, then run `dzplan attest`",
	}})
	return nil
}
