package sim

import "dzplan/runtime/internal/effect"

func (h *handler) Preflight(p *effect.Preflight) (out effect.PreflightResult, _ error) {
	for _, use := range p.Uses {
		out.Faults = append(out.Faults, h.BackendFaults[use.Backend])
	}
	return out, nil
}
