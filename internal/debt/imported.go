package debt

// A loop-plan/1 plan has no review stages. Its translation marks a QE step with
// these names, by which the runtime finds a debt without reading that format.
const (
	TagQE            = "qe"                   // on each agent that does a QE step
	InputCoderFamily = "coder_family"         // the family that wrote the code
	InputWaiver      = "allow_same_family_qe" // true if that family may review it
)
