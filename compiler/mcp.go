package compiler

import (
	"dzplan/compiler/ir"
	"dzplan/internal/ruleid"
	"dzplan/lang/diag"
)

// mcpServers checks the mcp blocks of a plan or project file.
func (c *checker) mcpServers(top *block) []*ir.MCPServer {
	var servers []*ir.MCPServer
	for _, b := range c.distinct(top, "mcp") {
		c.constants(b)
		server := &ir.MCPServer{
			Name: b.name, Command: b.texts("command"), URL: b.text("url"),
			Env: b.textMap("env"), PassEnv: b.texts("pass_env"), Range: b.at,
		}
		switch {
		case (len(server.Command) == 0) == (server.URL == ""):
			c.report(diag.Errorf(ruleid.Schema, b.at, "%s needs either a command or a url", b).
				WithFix(`write command = ["PROGRAM"] to have it started, or url = "http://HOST/PATH" if it is running`))
		case server.URL != "" && len(server.Env)+len(server.PassEnv) > 0:
			c.report(diag.Errorf(ruleid.Schema, b.at, "%s is reached by its url, so it gets no variables", b).
				WithFix("remove env and pass_env"))
		default:
			c.checkAddress(b, server.URL)
		}
		servers = append(servers, server)
	}
	return servers
}

// mcpServers merges the servers of the project and of the plans.
func (l *loader) mcpServers(project []*ir.MCPServer) []*ir.MCPServer {
	return sharedBlock[ir.MCPServer]{
		title:    "the MCP server",
		identify: func(b *ir.MCPServer) (string, *diag.Range) { return b.Name, &b.Range },
	}.merge(l, l.declaredServers, project)
}
