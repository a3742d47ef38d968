package kind

// Traits say what the stages of a kind do.
type Traits struct {
	CallsModel     bool // so it has routes, costs calls, and has modelAttrs
	RunsCommand    bool // it has a `command`
	Judges         bool // it gives a verdict on the paths in its `covers`
	AsksPerson     bool // its answer, if a bool, is a verdict too
	Writes         bool // it may change the paths in its `writes`
	SavesText      bool // it writes its `text` to the file at its `path`
	AppliesPatches bool // it lands its `patch` in the workspace or on a branch
	Polls          bool // it waits for `files` that others write, or for its command to pass
	Background     bool // its command starts when a stage uses it, and keeps running beside that stage
	CleansUp       bool // it runs when its block ends, after all other stages of the block
	Asserts        bool // it fails unless its `require` is true
	ReadsBrain     bool
	WritesBrain    bool

	Body  Body
	Time  Time  // required
	Shape Shape // required
}

// Reviews reports whether a model gives the verdict.
func (t Traits) Reviews() bool { return t.CallsModel && t.Judges }

// Checks reports whether a command gives the verdict.
func (t Traits) Checks() bool { return t.RunsCommand && t.Judges }

// Authors reports whether a model does work, which then has its family as author.
func (t Traits) Authors() bool { return t.CallsModel && !t.Judges }

// Confined reports whether the sandbox of the project or plan applies. Any other command needs a block of its own.
func (t Traits) Confined() bool { return t.CallsModel || t.Checks() || t.Background }

// Acts reports whether a command runs once, in its turn, for its effect alone.
func (t Traits) Acts() bool {
	return t.RunsCommand && !t.Judges && !t.Polls && !t.Background && !t.CleansUp
}

// CarriesAuthors reports whether what a stage prints or writes has the authors of what it was given.
func (t Traits) CarriesAuthors() bool { return t.RunsCommand || t.SavesText }

// GivesVerdict reports whether a stage can say no without failing.
func (t Traits) GivesVerdict() bool { return t.Judges || t.AsksPerson }

// Body says how a container runs the stages inside it.
type Body int

// The ways to run a body.
const (
	NoBody     Body = iota
	Repeated        // round after round, up to `max`
	PerItem         // once for each item of `over`
	InWorktree      // once, in a copy of the tree
	Callee          // once, and it is another plan's
)

// Time says how much of a run's time budget a stage can take.
type Time int

// The zero Time is none of these, so that a test can tell when it was forgotten.
const (
	NoTime      Time = iota + 1 // negligible, or spent waiting for a person
	UpToTimeout                 // its `timeout`, for each attempt
	OfBody                      // that of the stages inside it
)

// Shape is how a diagram draws a stage.
type Shape int

// The zero Shape is none of these, so that a test can tell when it was forgotten.
const (
	Rounded Shape = iota + 1
	Note
	Box
	DoubleBox
	Flag
	Hexagon
	Octagon
	Funnel
	Cylinder
	Tab
	Ellipse
	Inverted
	Group // a frame around the stages inside
)
