package flow

import (
	"encoding/json"

	"dzplan/compiler/ir"
)

// confinedSchema marks the program of a run with --sandbox. A worker of the first release would ignore
// that setting, but it refuses a program in another format, both as the workflow and in a job.
const confinedSchema = "dzplan-confined/1"

type confinedProgram struct {
	Schema  string          `json:"schema"`
	Program json.RawMessage `json:"program"`
}

// EncodeProgram returns a program as a run stores it. Confined is the run's Sandbox setting.
func EncodeProgram(p *ir.Program, confined bool) ([]byte, error) {
	data, err := json.Marshal(p)
	if err != nil || !confined {
		return data, err
	}
	return json.Marshal(confinedProgram{confinedSchema, data})
}

// DecodeProgram is the reverse of [EncodeProgram].
func DecodeProgram(data []byte) (_ *ir.Program, confined bool, _ error) {
	var outer confinedProgram
	if json.Unmarshal(data, &outer) == nil && outer.Schema == confinedSchema {
		data = outer.Program
		confined = true
	}
	program, err := ir.Decode(data)
	return program, confined, err
}
