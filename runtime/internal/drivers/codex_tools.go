package drivers

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"dzplan/runtime/backend"
)

// codexNames reports whether the stage asks for a tool or an MCP server by name.
func codexNames(req backend.Request, tool string) bool {
	return req.Access != backend.Isolated && (slices.Contains(req.Tools, tool) || slices.Contains(req.ExtraTools, tool))
}

// codexOffers reports whether the stage leaves the model one of its default tools.
func codexOffers(req backend.Request, tool string) bool {
	return req.Access != backend.Isolated && req.Tools == nil || codexNames(req, tool)
}

// codexHasAllTools reports whether the stage keeps the user's MCP servers, apps and plugins.
// They run outside the sandbox.
func codexHasAllTools(req backend.Request) bool {
	return req.Access == backend.Write && req.Tools == nil
}

func codexAccess(req backend.Request) []string {
	settings := []string{
		"approval_policy=never",
		"allow_login_shell=false", // the system's profile may replace PATH
	}
	if !codexOffers(req, "shell") {
		settings = append(settings, "features.shell_tool=false")
	}
	if !codexOffers(req, "view_image") {
		settings = append(settings, "features.view_image=false")
	}
	if !codexOffers(req, "spawn_agent") {
		settings = append(settings, "agents.enabled=false")
	}
	if !codexOffers(req, "web_search") || isReview(req) && !codexNames(req, "web_search") {
		settings = append(settings, "web_search=disabled")
	}
	if req.Access == backend.Write && (codexNames(req, "network") || len(req.Ports) > 0) {
		settings = append(settings, "sandbox_workspace_write.network_access=true")
	}
	if !codexHasAllTools(req) {
		settings = append(settings, "features.apps=false", "features.plugins=false")
	}
	if isReview(req) {
		settings = append(settings, codexIgnoreRepository(req)...)
	}
	return settings
}

// codexServers returns the setting that adds the stage's MCP servers, approves
// the configured ones that it names, and switches off the rest.
func codexServers(req backend.Request, config codexConfig, launchers mcpLaunchers) []string {
	// Otherwise Codex refuses each tool that has no annotations.
	const approve = `default_tools_approval_mode="approve"`

	configured := map[string]codexServer{}
	for _, file := range codexProjectFiles(req, ancestors(req.Dir)) {
		maps.Copy(configured, file.MCPServers)
	}
	maps.Copy(configured, config.MCPServers)

	var entries []string
	add := func(name, fields string) { entries = append(entries, tomlString(name)+"={"+fields+"}") }
	for _, name := range slices.Sorted(maps.Keys(configured)) {
		_, isUsers := config.MCPServers[name]
		switch {
		case codexNames(req, name):
			if isUsers || config.trusts(req.Root) {
				add(name, approve)
			}
		case codexHasAllTools(req):
		case isUsers:
			add(name, "enabled=false")
		// Codex may skip the project's file, and then refuses a server with no transport.
		case configured[name].URL != "":
			add(name, `url="http://localhost",enabled=false`)
		default:
			add(name, `command="false",enabled=false`)
		}
	}
	for i, server := range req.MCP {
		transport := "url=" + tomlString(server.URL)
		if len(server.Command) > 0 {
			argv := launchers.command(i)
			args, _ := json.Marshal(argv[1:]) // strings always encode
			transport = fmt.Sprintf("command=%s,args=%s", tomlString(argv[0]), args)
		}
		name := server.Name
		if _, taken := configured[name]; taken { // Codex would merge the two
			name = "stage_" + name
		}
		add(name, transport+",required=true,startup_timeout_sec=60,"+approve)
	}
	if entries == nil {
		return nil
	}
	return []string{"mcp_servers={" + strings.Join(entries, ",") + "}"}
}

// codexIgnoreRepository returns the settings that keep the repository's
// instructions, hooks and skills from a reviewer. The user may have trusted any
// directory from the workspace up, and skills load even from one that is not trusted.
func codexIgnoreRepository(req backend.Request) []string {
	var projects, skills []string
	for _, dir := range ancestors(req.Dir, req.Root) {
		projects = append(projects, tomlString(dir)+`={trust_level="untrusted"}`)
		files := skillFiles(filepath.Join(dir, ".agents", "skills"))
		files = append(files, skillFiles(filepath.Join(dir, ".codex", "skills"))...)
		for _, file := range files {
			skills = append(skills, "{path="+tomlString(file)+",enabled=false}")
		}
	}
	settings := []string{
		"project_doc_max_bytes=0",
		"features.hooks=false",
		"projects={" + strings.Join(projects, ",") + "}",
	}
	if skills != nil {
		settings = append(settings, "skills.config=["+strings.Join(skills, ",")+"]")
	}
	return settings
}

// ancestors returns the directories and all above them, as given and with symbolic
// links resolved.
func ancestors(dirs ...string) []string {
	var all []string
	for _, given := range dirs {
		resolved, _ := filepath.EvalSymlinks(given)
		for _, dir := range []string{given, resolved} {
			for ; filepath.IsAbs(dir) && !slices.Contains(all, dir); dir = filepath.Dir(dir) {
				all = append(all, dir)
			}
		}
	}
	return all
}

// skillFiles finds each SKILL.md below root. Like Codex it follows links, to a
// limited depth.
func skillFiles(root string) []string {
	const maxDepth = 6
	var files []string
	seen := map[string]int{} // the most depth that a directory has been searched with
	var search func(dir string, depth int)
	search = func(dir string, depth int) {
		dir, err := filepath.EvalSymlinks(dir)
		if err != nil || seen[dir] >= depth {
			return
		}
		seen[dir] = depth
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			path := filepath.Join(dir, entry.Name())
			if entry.Name() == "SKILL.md" {
				files = append(files, path)
			} else if entry.Type()&(fs.ModeDir|fs.ModeSymlink) != 0 {
				search(path, depth-1)
			}
		}
	}
	search(root, maxDepth+1)
	return files
}

// tomlString quotes text. JSON's strings are TOML's, except for DEL.
func tomlString(text string) string {
	quoted, _ := json.Marshal(text) // a string always encodes
	return strings.ReplaceAll(string(quoted), "\x7f", `\u007f`)
}
