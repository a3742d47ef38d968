package run

import (
	"fmt"
	"strings"

	"dzplan/compiler/ir"
)

// A Warning is something that may affect a run's results but does not stop it,
// such as files that no patch or diff shows.
type Warning struct {
	Stage ir.Address  `json:"stage,omitempty"`
	Kind  WarningKind `json:"kind"`
	Paths []string    `json:"paths,omitempty"` // relative to the project, or absolute; a directory ends in a slash
	More  int         `json:"more,omitempty"`  // how many paths are left out

	Detail string `json:"detail,omitempty"` // in place of Paths
}

// WarningKind says what a warning is about.
type WarningKind string

// The kinds of warning that have paths. All but the last are of changes made while an agent ran.
const (
	IgnoredFiles     WarningKind = "ignored-files"     // files that git ignores
	OutsideProject   WarningKind = "outside-project"   // files elsewhere in the project's repository
	OutsideWorkspace WarningKind = "outside-workspace" // files in the user's checkout
	NestedWorktree   WarningKind = "nested-worktree"   // git worktrees inside a workspace
	ReadsCheckout    WarningKind = "reads-checkout"    // files that lead from a workspace to the user's checkout
)

// The kinds of warning that have a detail.
const (
	SkippedHooks  WarningKind = "skipped-hooks"  // the commit hooks that an apply did not run
	DiscardedWork WarningKind = "discarded-work" // a person's, by a stage whose failure the plan may allow
	Cleanup       WarningKind = "cleanup"        // a `finally` failed after its block had, or ran before a resume
	NotifyFailed  WarningKind = "notify-failed"  // a `notify` command did not succeed
	DeniedTools   WarningKind = "denied-tools"   // the uses of tools that were refused
	BackendNotice WarningKind = "backend-notice" // such as that a setting was withheld
	UnusedSteer   WarningKind = "unused-steer"   // the text of a steer that no call got
	RefusedHost   WarningKind = "refused-host"   // a host that the sandbox kept a stage from reaching
	NoReceipt     WarningKind = "no-receipt"     // an apply could not attest its work
	Pushed        WarningKind = "pushed"         // the remote branches that were pushed to during a call
)

var warningFormats = map[WarningKind]string{
	IgnoredFiles:     "ignored files were written, which no patch or diff has: %s",
	OutsideProject:   "files outside the project changed, which no patch or diff has: %s",
	OutsideWorkspace: "the main checkout changed while it ran in a workspace; if that was its work, no patch has it: %s",
	NestedWorktree:   "a nested git worktree was left, whose work no patch or diff has: %s",
	DeniedTools:      "it was denied: %s",
	BackendNotice:    "%s",
	NoReceipt:        "no receipt was written, since %s",
	Pushed:           "there was a push to %s while it ran",
	SkippedHooks:     "the commit skipped these hooks: %s; set `hooks` to true to run them, or to false to skip them quietly",
	Cleanup:          "%s",
	NotifyFailed:     "%s",
	DiscardedWork:    "%s",
	UnusedSteer:      "no call was made that could take the steer %s",
	RefusedHost:      "%s",
	ReadsCheckout:    "tests may be reading the wrong code, since these files point at the main checkout: %s",
}

// String describes the warning in a line, without its stage.
func (w Warning) String() string {
	const most = 10
	shown := w.Paths[:min(len(w.Paths), most)]
	list := w.Detail + strings.Join(shown, ", ")
	if more := w.More + len(w.Paths) - len(shown); more > 0 {
		list += fmt.Sprintf(" and %d more", more)
	}
	if format, ok := warningFormats[w.Kind]; ok {
		return fmt.Sprintf(format, list)
	}
	return string(w.Kind) + ": " + list
}
