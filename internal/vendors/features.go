package vendors

import "slices"

// A Feature is something that a stage can ask of a backend, and that not every protocol can give.
type Feature string

// The features. Each but Images is named for the attribute that asks for it.
const (
	Sessions   Feature = "session" // without it, a call gets the earlier prompts and replies as text
	System     Feature = "system"
	MCP        Feature = "mcp"
	Skills     Feature = "skills"
	ExtraTools Feature = "extra_tools"
	Images     Feature = "images" // among attach_files
	Env        Feature = "env"
	MaxTurns   Feature = "max_turns"
)

// MCPInReview is MCP for a review, which must not load the repository's instructions.
const MCPInReview Feature = "mcp in a review"

// Steering is taking a person's message while a call runs. Without it, the stage's next call gets the message.
const Steering Feature = "steer"

// Features lists every feature that has an attribute of its own.
var Features = []Feature{Sessions, System, MCP, Skills, ExtraTools, Images, Env, MaxTurns}

// Supports reports whether a protocol's driver honours a feature.
func Supports(protocol string, f Feature) bool {
	p := ProtocolNamed(protocol)
	if f == MCPInReview {
		return slices.Contains(p.Features, MCP) && !p.NoMCPInReview
	}
	return slices.Contains(p.Features, f)
}
