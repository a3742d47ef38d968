package drivers

import (
	"context"
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"dzplan/runtime/backend"
	"dzplan/runtime/internal/drivers/schema"
)

// maxCodexPrompt is in characters.
const maxCodexPrompt = 1 << 20

// codex drives the Codex CLI.
type codex struct{}

func (codex) variables() vendorEnv { return codexEnv }

func (codex) Status(s backend.Setup) backend.Status {
	config := readCodexConfig(s)
	credential, metered := config.credential(s)
	return programStatus(s, config.env, credential, metered)
}

func (codex) Call(ctx context.Context, req backend.Request) backend.Reply {
	config := readCodexConfig(req.Setup)
	argv, fault := prepareCommand(req.Setup, config.env)
	prompt := req.Prompt
	if fault == nil && !codexOffers(req, "shell") { // its only way to read a file
		prompt, fault = inlineAttachments(req)
	}
	if n := utf8.RuneCountInString(prompt); n > maxCodexPrompt {
		fault = faultf(backend.Rejected,
			"the prompt has %d characters and Codex takes %d; give large texts to the stage by attach",
			n, maxCodexPrompt)
	}
	if fault != nil {
		return backend.Reply{Fault: fault}
	}

	settings := slices.Concat(config.withoutRetries(req.Setup), codexAccess(req, config), config.trustWorktree(req))
	argv = append(argv, "exec", "--json", "--ephemeral", "--skip-git-repo-check", "--sandbox")
	if req.Access == backend.Write {
		argv = append(argv, "workspace-write")
	} else {
		argv = append(argv, "read-only", "--ignore-rules") // a rule can let a command out of the sandbox
	}
	if req.Model != "" {
		argv = append(argv, "--model", req.Model)
	}
	if req.Effort != "" {
		settings = append(settings, "model_reasoning_effort="+tomlString(req.Effort))
	}
	if req.Output != nil {
		file, err := writeSchema(req, schema.Strict)
		if err != nil {
			return failedReply(err)
		}
		argv = append(argv, "--output-schema", file)
	}
	for _, setting := range settings {
		argv = append(argv, "-c", setting)
	}
	reply := runCLI(ctx, req, append(argv, "-"), config.env, prompt, new(codexStream))
	reply.Text = schema.Strict.Read(reply.Text, req.Output)
	return reply
}

// codexOffers reports whether the stage leaves the model a tool or an MCP server.
func codexOffers(req backend.Request, tool string) bool {
	return req.Access != backend.Isolated && (req.Tools == nil || slices.Contains(req.Tools, tool))
}

func codexAccess(req backend.Request, config codexConfig) []string {
	settings := []string{"approval_policy=never"}
	if !codexOffers(req, "shell") {
		settings = append(settings, "features.shell_tool=false")
	}
	if !codexOffers(req, "view_image") {
		settings = append(settings, "features.view_image=false")
	}
	if !codexOffers(req, "spawn_agent") {
		settings = append(settings, "agents.enabled=false")
	}
	if !codexOffers(req, "web_search") || isReview(req) {
		settings = append(settings, "web_search=disabled")
	}
	if req.Access == backend.Write && req.Tools == nil {
		return settings
	}

	// MCP servers, apps and plugins run outside the sandbox.
	settings = append(settings, "features.apps=false", "features.plugins=false")
	if servers := codexServersOff(req, config); servers != nil {
		settings = append(settings, "mcp_servers={"+strings.Join(servers, ",")+"}")
	}
	if isReview(req) {
		settings = append(settings, codexIgnoreRepository(req)...)
	}
	return settings
}

// codexServersOff returns a table entry for each MCP server that the stage does
// not name, be it the user's, the system's or the project's.
func codexServersOff(req backend.Request, config codexConfig) []string {
	off := map[string]string{}
	files := []string{"/etc/codex/config.toml"}
	if !isReview(req) { // a reviewer loads nothing of the project
		for _, dir := range ancestors(req.Dir) {
			files = append(files, filepath.Join(dir, ".codex", "config.toml"))
		}
	}
	for _, file := range files {
		// Codex may skip the file, and then refuses a server with no transport.
		for name, server := range readCodexFile(file).MCPServers {
			off[name] = `command="false",`
			if server.URL != "" {
				off[name] = `url="http://localhost",`
			}
		}
	}
	for name := range config.MCPServers {
		off[name] = ""
	}
	var entries []string
	for _, name := range slices.Sorted(maps.Keys(off)) {
		if !slices.Contains(req.Tools, name) {
			entries = append(entries, tomlString(name)+"={"+off[name]+"enabled=false}")
		}
	}
	return entries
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
