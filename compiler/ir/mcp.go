package ir

import "dzplan/lang/diag"

// An MCPServer is an `mcp` block. It has a Command or a URL.
type MCPServer struct {
	Name    string            `json:"name"`
	Command []string          `json:"command,omitempty"`
	URL     string            `json:"url,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	PassEnv []string          `json:"pass_env,omitempty"`
	Range   diag.Range        `json:"range,omitzero"`
}

// MCPServer returns the server of that name, or nil.
func (p *Program) MCPServer(name string) *MCPServer {
	for _, s := range p.MCP {
		if s != nil && s.Name == name {
			return s
		}
	}
	return nil
}
