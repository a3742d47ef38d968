package facts

import "dzplan/lint/internal/logic"

// An Outcome says whether a rule holds before a stage. The zero Outcome is a proof.
type Outcome struct {
	Answer Answer
	Cause  Cause // of LeftToRun
	Miss   Miss  // of Refused
}

// An Answer is one of three. A higher one is worse.
type Answer int

// The answers.
const (
	Proved    Answer = iota
	LeftToRun        // it depends on data that only the run has
	Refused
)

// A Cause is what only the run can tell.
type Cause int

// The causes.
const (
	UnknownItems  Cause = iota + 1 // whether a fanout has items
	ParallelItems                  // how far a fanout's other items have got
	UnknownPaths                   // the value of a `writes` or `covers`
	WrittenFiles                   // which of its `writes` a stage does change
	DirectoryName                  // whether a name in a `writes` or `covers` is a directory
	ChosenPatch                    // which patches or branches an expression picks
	MergedFiles                    // whether a patch is merged with another change to one of its files
	TooManyCases                   // the search gave up
)

// A MissReason says why a stage is not evidence. A higher one is closer to being evidence.
type MissReason int

// The reasons.
const (
	Absent     MissReason = iota + 1 // no such stage comes first
	NotInPatch                       // a patch that Stage applies has no verdict
	Unjudged                         // Stage covers what Writer changes, and no verdict on that comes first
	Optional                         // nothing requires Stage to be ok
	Defaulted                        // Stage may be ok by its default
	Unreviewed                       // Writer's change is in the subject of no passed review
	Stale                            // Writer may have run since Stage
)

// A Miss is the closest that a search came to finding evidence.
type Miss struct {
	Reason MissReason
	Stage  *Node
	Writer *Node
}

// note keeps the closer of two misses. Unreviewed and Stale both mean that the stage passed.
// The first of those is kept: searches go backwards, so it is of the latest stage.
func (m *Miss) note(other Miss) {
	if other.Reason > m.Reason && m.Reason < Unreviewed {
		*m = other
	}
}

func leftToRun(cause Cause) Outcome { return Outcome{Answer: LeftToRun, Cause: cause} }

func refused(miss Miss) Outcome { return Outcome{Answer: Refused, Miss: miss} }

// and is the outcome of needing both.
func (o Outcome) and(other Outcome) Outcome {
	if other.Answer > o.Answer {
		return other
	}
	return o
}

// or is the outcome of needing either.
func (o Outcome) or(other Outcome) Outcome {
	if other.Answer < o.Answer {
		return other
	}
	o.Miss.note(other.Miss)
	return o
}

// evidence bounds the runs in which something is so.
type evidence struct {
	sure     logic.Formula // where it is, whatever the run's data
	possible logic.Formula // where it is, or may be depending on that data
	cause    Cause         // of the difference
}

func certain(f logic.Formula) evidence { return evidence{sure: f, possible: f} }

func uncertain(f logic.Formula, cause Cause) evidence {
	return evidence{sure: logic.False, possible: f, cause: cause}
}

func (r *Reasoner) either(a, b evidence) evidence {
	return evidence{r.Or(a.sure, b.sure), r.Or(a.possible, b.possible), causeOf(a, b)}
}

func (r *Reasoner) both(a, b evidence) evidence {
	return evidence{r.And(a.sure, b.sure), r.And(a.possible, b.possible), causeOf(a, b)}
}

func causeOf(a, b evidence) Cause {
	if a.sure != a.possible {
		return a.cause
	}
	return b.cause
}
