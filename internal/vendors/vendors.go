// Package vendors lists the protocols, the built-in backends and the model
// families, in table.go. Outside this package, only a driver's own files name a
// vendor.
//
// A protocol is a way of talking to a model, and has one driver. A backend is a
// named program or endpoint that speaks a protocol. A family is the maker of a
// model; a review needs a family other than its authors'.
//
// The values returned share their slices with the table. Do not change them.
package vendors

import (
	"slices"
	"strings"
	"time"
)

const (
	// DefaultProtocol is the protocol of a backend block that names none.
	DefaultProtocol = "command"

	// CustomProtocol has no driver in dzplan: a program that embeds it supplies one.
	CustomProtocol = "custom"
)

// A Protocol is a value of a backend block's protocol attribute.
type Protocol struct {
	Name          string
	Requires      Requirement
	NoTools       bool          // the model cannot read or write files
	LandingWait   time.Duration // how long to wait for a writer's edits to appear
	Features      []Feature     // that its driver honours
	NoMCPInReview bool          // its CLI starts servers only where it also reads instruction files
	Backends      []Backend     // the built-in backends that speak it
}

// A Requirement is the attribute that a backend block must set for its protocol.
type Requirement int

// The requirements.
const (
	NeedsNothing Requirement = iota
	NeedsCommand
	NeedsURL
)

// A Backend is an agent CLI that a plan can use without a backend block.
type Backend struct {
	Name     string
	Protocol string // filled in from the row that it is listed under
	Family   string
	Command  []string

	// A route that starts with one of these models needs no backend name.
	ModelAliases  []string // the first is the one that `dzplan init` writes
	ModelPrefixes []string

	Package       string // on npm
	TestedVersion string // the one that the conformance suite pins
	Login         string // tells the user how to log in

	// Variables may hold its credentials, which are redacted from a run's output.
	// A final * matches any ending.
	Variables []string

	// ProjectSettings are the files and directories of a project that configure it. A
	// workspace gets a copy of those that git ignores.
	ProjectSettings []string

	// WorktreeParent is the directory of a project in which it makes git worktrees, if any.
	WorktreeParent string
}

// Install returns the command that installs the CLI.
func (b Backend) Install() string { return "npm install -g " + b.Package }

// ProtocolNames returns the name of every protocol.
func ProtocolNames() []string {
	var names []string
	for _, p := range protocols {
		names = append(names, p.Name)
	}
	return names
}

// ProtocolNamed returns the protocol of that name, or the zero Protocol.
func ProtocolNamed(name string) Protocol {
	p, _ := find(protocols, func(p Protocol) bool { return p.Name == name })
	return p
}

// HasTools reports whether a model that is reached by this protocol can read and write files.
func HasTools(protocol string) bool { return !ProtocolNamed(protocol).NoTools }

// LandingWait returns how long to wait, after a call by this protocol, for
// edits that have not appeared yet.
func LandingWait(protocol string) time.Duration { return ProtocolNamed(protocol).LandingWait }

// Backends returns the built-in backends of one vendor each. They are in every
// program, and serve stages that name no model.
func Backends() []Backend { return backends }

// Reserves returns the built-in backends that serve several vendors. They serve a
// stage that names them, and a review that no other backend can take.
func Reserves() []Backend { return reserves }

// AllBackends returns Backends and then Reserves.
func AllBackends() []Backend { return allBackends }

var (
	backends = slices.DeleteFunc(slices.Clone(allBackends), func(b Backend) bool { return b.Family == ByModel })
	reserves = slices.DeleteFunc(slices.Clone(allBackends), func(b Backend) bool { return b.Family != ByModel })
)

var allBackends = func() []Backend {
	var all []Backend
	for _, p := range protocols {
		for _, b := range p.Backends {
			b.Protocol = p.Name
			all = append(all, b)
		}
	}
	return all
}()

// BackendNames returns the names of [Backends].
func BackendNames() []string {
	var names []string
	for _, b := range backends {
		names = append(names, b.Name)
	}
	return names
}

// CLI returns the built-in backend that a protocol is named after. It reports
// false for a protocol that any program may speak.
func CLI(protocol string) (Backend, bool) {
	return find(allBackends, func(b Backend) bool { return b.Protocol == protocol && b.Name == protocol })
}

// BackendOfModel returns the built-in backend that a model's alias or id implies.
func BackendOfModel(model string) (Backend, bool) {
	hasPrefix := func(prefix string) bool { return strings.HasPrefix(model, prefix) }
	return find(backends, func(b Backend) bool {
		return slices.Contains(b.ModelAliases, model) || slices.ContainsFunc(b.ModelPrefixes, hasPrefix)
	})
}

// Variables returns the [Backend.Variables] of all built-in backends.
func Variables() []string {
	var names []string
	for _, b := range allBackends {
		names = append(names, b.Variables...)
	}
	return names
}

// ProjectSettings returns the [Backend.ProjectSettings] of all built-in backends.
func ProjectSettings() []string {
	var names []string
	for _, b := range allBackends {
		names = append(names, b.ProjectSettings...)
	}
	return names
}

// WorktreeParents returns the [Backend.WorktreeParent] of each built-in backend that has one.
func WorktreeParents() []string {
	var dirs []string
	for _, b := range allBackends {
		if b.WorktreeParent != "" {
			dirs = append(dirs, b.WorktreeParent)
		}
	}
	return dirs
}

func find[T any](rows []T, match func(T) bool) (row T, ok bool) {
	if i := slices.IndexFunc(rows, match); i >= 0 {
		return rows[i], true
	}
	return row, false
}
