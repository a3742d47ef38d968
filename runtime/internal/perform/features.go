package perform

import (
	"maps"
	"os"
	"path/filepath"
	"slices"

	"dzplan/runtime/backend"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/proc"
	"dzplan/runtime/run"
)

// addFeatures gives a request what the stage asks of its backend, files and sessions aside.
func (h *handler) addFeatures(c *effect.Call, req *backend.Request) error {
	req.System = c.System
	req.ExtraTools = c.ExtraTools
	req.MaxTurns = c.MaxTurns
	req.Ports = h.servicePorts
	req.Env = append(h.portVariable(), assignments(c.Env)...)
	for i, name := range c.MCP {
		if slices.Contains(c.MCP[:i], name) { // as after concat; a CLI would refuse the second
			continue
		}
		s := h.cfg.Program.MCPServer(name)
		if s == nil {
			return run.Failf(run.BadValue, "there is no MCP server %q; declare it with an `mcp` block", name)
		}
		passed := slices.DeleteFunc(slices.Clone(h.cfg.Environ), func(entry string) bool { return !proc.MatchesName(entry, s.PassEnv) })
		req.MCP = append(req.MCP, backend.MCPServer{
			Name: s.Name, Command: s.Command, URL: s.URL, Env: append(passed, assignments(s.Env)...),
		})
	}
	for _, skill := range c.Skills {
		if err := confinePath(req.Dir, skill); err != nil {
			return err
		}
		dir := filepath.Join(req.Dir, skill)
		if _, err := os.Stat(filepath.Join(dir, "SKILL.md")); err != nil {
			return run.Failf(run.BadValue, "`skills` names %q, which is not a directory of the workspace with a SKILL.md", skill)
		}
		req.Skills = append(req.Skills, dir)
	}
	return nil
}

func assignments(env map[string]string) []string {
	var entries []string
	for _, name := range slices.Sorted(maps.Keys(env)) {
		entries = append(entries, name+"="+env[name])
	}
	return entries
}
