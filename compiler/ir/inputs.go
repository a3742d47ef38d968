package ir

import (
	"encoding/json"

	"github.com/zclconf/go-cty/cty"

	"dzplan/internal/values"
)

// DecodeInputs returns the values of the inputs that a run has stored. It leaves out
// an input that was not given, or whose value does not fit its type.
func (p *Plan) DecodeInputs(stored map[string]json.RawMessage) map[string]cty.Value {
	inputs := map[string]cty.Value{}
	for _, in := range p.Inputs {
		if v, err := values.DecodeInput(in.Type, stored[in.Name]); err == nil {
			inputs[in.Name] = v
		}
	}
	return inputs
}
