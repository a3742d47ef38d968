package sim

import "dzplan/runtime/internal/effect"

// Steer reaches no call, since a scripted reply is fixed when the call begins.
func (*handler) Steer(*effect.Steer) (effect.SteerResult, error) { return effect.SteerResult{}, nil }
