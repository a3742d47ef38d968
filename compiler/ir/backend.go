package ir

import (
	"slices"

	"dzplan/internal/vendors"
	"dzplan/lang/diag"
)

// A Backend says how to reach models of one family or, if Family is "by-model", of several.
type Backend struct {
	Name     string   `json:"name"`
	Protocol string   `json:"protocol"` // selects the driver
	Family   string   `json:"family"`
	Command  []string `json:"command,omitempty"` // the program and its first arguments
	URL      string   `json:"url,omitempty"`     // for a protocol that calls an HTTP API
	Model    string   `json:"model,omitempty"`   // for a route that names none

	// Families gives the family of the model ids that match a glob, with Family "by-model".
	Families map[string]string `json:"families,omitempty"`

	ConfigDir string            `json:"config_dir,omitempty"` // the CLI's, which makes this backend one account
	KeyEnv    string            `json:"key_env,omitempty"`    // the variable that holds this backend's API key
	Env       map[string]string `json:"env,omitempty"`
	PassEnv   []string          `json:"pass_env,omitempty"`
	DropEnv   []string          `json:"drop_env,omitempty"` // withheld, such as a stray API key

	Billing     string `json:"billing,omitempty"` // "metered" or "subscription"; "" decides by the credential
	Price       *Price `json:"price,omitempty"`
	MaxParallel int    `json:"max_parallel,omitempty"` // 0 is no limit

	// Dir is the directory of the block's file, relative to the project root, for a
	// relative Command. It is not part of the digest.
	Dir   string     `json:"dir,omitempty"`
	Range diag.Range `json:"range,omitzero"`
}

// Price is in USD per million tokens.
type Price struct {
	Input  float64 `json:"input"`
	Output float64 `json:"output"`
}

// Builtins returns the backends that every program lists without a block.
func Builtins() []*Backend { return backendsOf(vendors.Backends()) }

func backendsOf(rows []vendors.Backend) []*Backend {
	var all []*Backend
	for _, b := range rows {
		all = append(all, &Backend{
			Name: b.Name, Protocol: b.Protocol, Family: b.Family, Command: slices.Clone(b.Command),
		})
	}
	return all
}

// AllBackends returns p.Backends, and then the built-in backends of several vendors
// whose names are free. A program does not list those, so its digest does not depend on them.
func (p *Program) AllBackends() []*Backend {
	isListed := func(b *Backend) bool { return named(p.Backends, b.Name) != nil }
	return slices.Concat(p.Backends, slices.DeleteFunc(backendsOf(vendors.Reserves()), isListed))
}

// Backend returns the backend of that name, or nil.
func (p *Program) Backend(name string) *Backend {
	if b := named(p.Backends, name); b != nil {
		return b
	}
	return named(backendsOf(vendors.Reserves()), name)
}

func named(backends []*Backend, name string) *Backend {
	for _, b := range backends {
		if b.Name == name {
			return b
		}
	}
	return nil
}

// isReserve reports whether b is a built-in backend of several vendors, adjusted by a block or not.
func (b *Backend) isReserve() bool {
	cli, ok := vendors.CLI(b.Protocol)
	return ok && cli.Family == vendors.ByModel && b.Name == cli.Name
}
