package perform

import (
	"fmt"

	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/receipt"
)

// attest writes the receipt that an apply asks for on its commit, and returns it.
func (h *handler) attest(a *effect.Apply, commit string) (string, error) {
	if a.Attest == nil || commit == "" {
		return "", nil
	}
	line, _, err := receipt.Build(h.ctx, h.trees, commit, *a.Attest, receipt.NewSigner("", h.cfg.Environ).Unattended())
	if err == nil {
		err = receipt.Write(h.ctx, h.trees, commit, line)
	}
	if err != nil {
		return "", fmt.Errorf("the commit was made, but has no receipt until the run is resumed: %w", err)
	}
	return line, nil
}
