package compiler

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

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

// mcpServers merges the servers of the project and of the plans. A plan's wins over the project's.
func (l *loader) mcpServers(project []*ir.MCPServer) []*ir.MCPServer {
	merged := map[string]*ir.MCPServer{}
	for _, s := range l.declaredServers {
		if other := merged[s.Name]; other != nil && !sameServer(*s, *other) {
			l.report(diag.Errorf(ruleid.Schema, s.Range, "two plans declare the MCP server %q differently", s.Name).
				WithRelated(other.Range, "the other is here").
				WithFix("rename one of them, or declare it once in %s", projectFile))
		}
		merged[s.Name] = s
	}
	for _, s := range project {
		merged[s.Name] = cmp.Or(merged[s.Name], s)
	}
	return slices.SortedFunc(maps.Values(merged), func(a, b *ir.MCPServer) int { return cmp.Compare(a.Name, b.Name) })
}

func sameServer(a, b ir.MCPServer) bool {
	a.Range = b.Range
	return reflect.DeepEqual(a, b)
}
