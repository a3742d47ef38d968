// Package limits holds the bounds on which several phases must agree.
package limits

import "time"

const (
	// FileSize limits the bytes of a file that is parsed.
	FileSize = 8 << 20

	// Nesting limits the depth of blocks and expressions together.
	Nesting = 200

	// Stages limits a plan's stages, counting a callee's once for each call.
	Stages = 50_000

	// Items limits a fanout's items, whatever its max_items.
	Items = 100_000

	// Timeout limits a call, command or barrier for which neither plan nor run sets one.
	Timeout = time.Hour
)

// InlineSubject is the most bytes of a review's subject that a prompt holds: about
// 100,000 tokens, which leaves a reviewer room to read the tree and think.
const InlineSubject = 400 << 10

// ReadyTimeout is how long a service may take to get ready, unless it sets a timeout.
const ReadyTimeout = 2 * time.Minute

// CUEExceeded starts the message about CUE that passed a limit, and that is still being evaluated.
const CUEExceeded = "evaluating the CUE takes more than the limit of"

// The bounds on a generated plan.
const (
	// GeneratedSize limits the bytes of its text.
	GeneratedSize = 64 << 10

	// GeneratedIR limits the bytes of its compiled form, which the journal holds.
	GeneratedIR = 1 << 20

	// GeneratedStages limits the stages that it has.
	GeneratedStages = 100

	// GeneratedRuns limits the stages that it runs, counting each round and item.
	GeneratedRuns = 1000
)
