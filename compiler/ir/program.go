// Package ir is a compiled plan: every name resolved, every expression typed,
// every default filled in, and every callee and file it read carried along.
// Lint, diagrams and the runtime read nothing else.
//
// A Program is immutable, so its parts are shared freely: two calls of one
// plan point at the same Plan.
package ir

import (
	"dzplan/lang/diag"
	"dzplan/lang/types"
)

// Schema is the version of the IR's JSON form.
const Schema = "dzplan-ir/1"

// A Program is a plan together with the project's settings.
type Program struct {
	Schema string `json:"schema"`
	Digest string `json:"digest"` // of meaning alone: no positions, file names or lint settings
	Plan   *Plan  `json:"plan"`

	// Backends holds the declared ones by name, then the built-in ones that no
	// block adjusts. A reviewer is chosen in this order.
	Backends []*Backend `json:"backends"`

	MCP []*MCPServer `json:"mcp,omitempty"` // by name

	Notifiers []*Notifier `json:"notifiers,omitempty"` // by name

	Sandbox *SandboxBlock `json:"sandbox,omitempty"` // the project's; see [Program.SandboxOf]

	Invariants   []*Invariant `json:"invariants,omitempty"`    // the project's; a plan's own are in Plan
	SameFamily   string       `json:"same_family,omitempty"`   // "debt" relaxes every review
	AllowSecrets []string     `json:"allow_secrets,omitempty"` // globs of files that may hold credentials
	Silenced     []Silence    `json:"silenced,omitempty"`

	// Defaults holds the project's defaults that Plan.Inputs have taken, by name.
	Defaults []*Binding `json:"defaults,omitempty"`

	// SettingsFiles are the files that dzplan.hcl includes or reads, from the project
	// root. They are not part of the digest.
	SettingsFiles []string `json:"settings_files,omitempty"`

	// Imported is set if the plan was written in another tool's format. Only the
	// command line reads the document, to answer in that tool's terms.
	Imported *Imported `json:"imported,omitempty"`

	// Partial marks a program compiled with errors. It may hold OpBad and lack
	// attributes, so it can be linted for further errors but never run.
	Partial bool `json:"-"`
}

// Imported is the document from which a plan was translated.
type Imported struct {
	Schema   string `json:"schema"`
	Digest   string `json:"digest"` // by that format's own rule
	Document string `json:"document"`
}

// A Silence switches a warning off within Range, or everywhere if Range is zero.
type Silence struct {
	Rule  string     `json:"rule"`
	Range diag.Range `json:"range,omitzero"`
}

// A Plan is one plan file. Its lists are sorted by name.
type Plan struct {
	Name        string       `json:"name"`
	Description string       `json:"description,omitempty"`
	Budget      *Budget      `json:"budget,omitempty"`
	Inputs      []*Input     `json:"inputs,omitempty"`
	Body        *Block       `json:"body"`
	Outputs     []*Binding   `json:"outputs,omitempty"`
	Invariants  []*Invariant `json:"invariants,omitempty"`
	Range       diag.Range   `json:"range,omitzero"`

	Sandbox *SandboxBlock `json:"sandbox,omitempty"`
}

// An Input is a value that the caller gives.
type Input struct {
	Name        string      `json:"name"`
	Description string      `json:"description,omitempty"`
	Type        *types.Type `json:"type"`
	Default     *Expr       `json:"default,omitempty"` // an OpConst; nil if the input is required
	Secret      bool        `json:"secret,omitempty"`
	Range       diag.Range  `json:"range,omitzero"`
}

// A Binding names an expression: a local or an output.
type Binding struct {
	Name        string     `json:"name"`
	Description string     `json:"description,omitempty"`
	Value       *Expr      `json:"value"`
	Range       diag.Range `json:"range,omitzero"`
}

// A Budget caps what a plan or container may spend. A nil field is no cap.
// The expressions are evaluated where the container is declared.
type Budget struct {
	Calls  *Expr      `json:"calls,omitempty"`
	USD    *Expr      `json:"usd,omitempty"`
	Tokens *Expr      `json:"tokens,omitempty"`
	Time   *Expr      `json:"time,omitempty"`
	Range  diag.Range `json:"range,omitzero"`
}

// A Block is the body of a plan or container.
type Block struct {
	Locals []*Binding `json:"locals,omitempty"` // by name
	Stages []*Stage   `json:"stages,omitempty"` // each after all it needs; otherwise by name
}
