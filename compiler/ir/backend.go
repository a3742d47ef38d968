package ir

import "dzplan/lang/diag"

// A Backend says how to reach models of one family.
type Backend struct {
	Name     string   `json:"name"`
	Protocol string   `json:"protocol"` // claude, codex, gemini, command, acp, openai or custom
	Family   string   `json:"family"`
	Command  []string `json:"command,omitempty"` // the program and its first arguments
	URL      string   `json:"url,omitempty"`     // protocol openai
	Model    string   `json:"model,omitempty"`   // for a route that names none

	ConfigDir string            `json:"config_dir,omitempty"` // the CLI's, which makes this backend one account
	KeyEnv    string            `json:"key_env,omitempty"`    // the variable that holds this backend's API key
	Env       map[string]string `json:"env,omitempty"`
	PassEnv   []string          `json:"pass_env,omitempty"`
	DropEnv   []string          `json:"drop_env,omitempty"` // withheld, such as a stray API key

	Billing     string `json:"billing,omitempty"` // "metered" or "subscription"; "" decides by the credential
	Price       *Price `json:"price,omitempty"`
	MaxParallel int    `json:"max_parallel,omitempty"` // 0 is no limit

	// Dir is where the block's file stands, relative to the project root, for a
	// relative Command. It is not part of the digest.
	Dir   string     `json:"dir,omitempty"`
	Range diag.Range `json:"range,omitzero"`
}

// Price is in USD per million tokens.
type Price struct {
	Input  float64 `json:"input"`
	Output float64 `json:"output"`
}

// Builtins returns the backends that need no block.
func Builtins() []*Backend {
	return []*Backend{
		{Name: "claude", Protocol: "claude", Family: "anthropic", Command: []string{"claude"}},
		{Name: "codex", Protocol: "codex", Family: "openai", Command: []string{"codex"}},
		{Name: "gemini", Protocol: "gemini", Family: "google", Command: []string{"gemini"}},
	}
}

// Backend returns the backend of that name, or nil.
func (p *Program) Backend(name string) *Backend {
	for _, b := range p.Backends {
		if b.Name == name {
			return b
		}
	}
	return nil
}
