package drivers

// Codex and Gemini CLI load a project's settings only in a directory that the user has
// trusted. A worktree is a new directory, so it is given the trust that the project has.

import (
	"cmp"
	"path/filepath"
	"strings"

	"dzplan/runtime/backend"
	"dzplan/runtime/internal/fsutil"
)

// inWorktree reports whether a call runs in a copy of the project.
func inWorktree(req backend.Request) bool {
	return req.Root != "" && resolveLinks(req.Dir) != resolveLinks(req.Root)
}

// upToRepository returns a directory and those above it, as far as the top of its git
// repository. Outside one it returns the directory alone.
func upToRepository(dir string) []string {
	var dirs []string
	for at := dir; at != filepath.Dir(at); at = filepath.Dir(at) {
		dirs = append(dirs, at)
		if fsutil.Exists(filepath.Join(at, ".git")) {
			return dirs
		}
	}
	return []string{dir}
}

// trusts reports whether the user's config.toml trusts a project.
func (c codexConfig) trusts(root string) bool {
	for _, dir := range upToRepository(resolveLinks(root)) {
		for path, project := range c.Projects {
			if project.TrustLevel != "" && resolveLinks(path) == dir {
				return project.TrustLevel == "trusted"
			}
		}
	}
	return false
}

// trustWorktree returns the setting that trusts a call's worktree, if the project is trusted.
func (c codexConfig) trustWorktree(req backend.Request) []string {
	if isReview(req) || !inWorktree(req) || !c.trusts(req.Root) {
		return nil
	}
	var projects []string
	for _, dir := range upToRepository(req.Dir) {
		projects = append(projects, tomlString(dir)+`={trust_level="trusted"}`)
	}
	return []string{"projects={" + strings.Join(projects, ",") + "}"}
}

// trusts reports whether the user's trustedFolders.json trusts a project. The rule with
// the longest path decides.
func (u geminiUser) trusts(root string) (trusted bool) {
	file := cmp.Or(u.env.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH"), filepath.Join(u.dir(), "trustedFolders.json"))
	rules, _ := readSettings(file) // the CLI reports a broken file
	longest := 0
	for path, level := range rules {
		dir := path
		if level == "TRUST_PARENT" {
			dir = filepath.Dir(path)
		}
		allows := level == "TRUST_FOLDER" || level == "TRUST_PARENT"
		outranks := len(path) > longest || len(path) == longest && !allows
		if outranks && relativePath(dir, root) != "" {
			longest = len(path)
			trusted = allows
		}
	}
	return trusted
}
