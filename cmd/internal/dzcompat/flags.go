package dzcompat

import (
	"errors"

	"dzplan/internal/loopplan"
)

// The inputs of a translated plan that the format's flags set.
const (
	InputCoderFamily    = loopplan.InputCoderFamily
	InputDefaultBackend = loopplan.InputDefaultBackend
	InputWaiver         = loopplan.InputWaiver
	InputStageTimeout   = loopplan.InputStageTimeout
)

// A FamilyFlag is the value of a flag that names one of the format's two
// families. It holds dzplan's names for that backend and its family.
type FamilyFlag struct{ Backend, Family string }

// Type implements pflag.Value.
func (f *FamilyFlag) Type() string { return "family" }

func (f *FamilyFlag) String() string { return f.Backend }

// Set implements pflag.Value.
func (f *FamilyFlag) Set(text string) error {
	switch text {
	case "claude":
		*f = FamilyFlag{"claude", "anthropic"}
	case "codex", "openai":
		*f = FamilyFlag{"codex", "openai"}
	default:
		return errors.New("write claude, codex or openai")
	}
	return nil
}
