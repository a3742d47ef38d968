package drivers

// Claude Code asks a person before it edits a file that it counts as sensitive, such as
// .npmrc, whatever its allow rules say. A PermissionRequest hook answers from the stage's
// writes. The hook is this executable, which takes that role during package initialisation.

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"unicode"

	"dzplan/internal/glob"
	"dzplan/runtime/backend"
)

const claudeHookArgument = "dzplan-claude-permission-hook"

func init() {
	if len(os.Args) == 3 && os.Args[1] == claudeHookArgument {
		var policy claudePolicy
		readJSON(os.Args[2], &policy)
		policy.answer(os.Stdin, os.Stdout)
		syscall.Exit(0) // without the exit hooks of coverage and the race detector
	}
}

// A claudePolicy says which of a writer's requests the hook approves.
type claudePolicy struct {
	Dir    string
	Writes []string
	Shell  bool // it may run any command
}

type claudePermissionRequest struct {
	Cwd   string `json:"cwd"`
	Tool  string `json:"tool_name"`
	Input struct {
		Command  string `json:"command"`
		File     string `json:"file_path"`
		Notebook string `json:"notebook_path"`
	} `json:"tool_input"`

	// It is absent when the request comes from one of the user's own ask rules.
	Suggestions []json.RawMessage `json:"permission_suggestions"`
}

func (c *claudeCall) addEditHook() error {
	if c.req.Access != backend.Write {
		return nil
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	// A request does not say which part of a compound command it is about.
	asksAboutCommands := slices.ContainsFunc(c.user, func(source claudeSource) bool {
		return slices.ContainsFunc(source.Permissions.Ask, func(rule string) bool { return strings.HasPrefix(rule, "Bash") })
	})
	policy, err := json.Marshal(claudePolicy{
		Dir:    c.req.Dir,
		Writes: c.req.Writes,
		Shell:  slices.Contains(claudeRules(c.req), "Bash") && !asksAboutCommands,
	})
	if err != nil {
		return err
	}
	path := filepath.Join(c.dir, "writes.json")
	quote := func(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }
	hook := map[string]any{"type": "command", "command": quote(self) + " " + claudeHookArgument + " " + quote(path)}
	c.settings["hooks"] = map[string]any{"PermissionRequest": []any{map[string]any{"hooks": []any{hook}}}}
	return os.WriteFile(path, policy, 0o600)
}

// answer prints an approval, or nothing, which leaves the request refused.
func (p claudePolicy) answer(in io.Reader, out io.Writer) {
	var request claudePermissionRequest
	if json.NewDecoder(in).Decode(&request) == nil && p.approves(request) {
		fmt.Fprintln(out, `{"hookSpecificOutput":{"hookEventName":"PermissionRequest","decision":{"behavior":"allow"}}}`)
	}
}

func (p claudePolicy) approves(r claudePermissionRequest) bool {
	switch {
	case r.Suggestions == nil:
		return false
	case slices.Contains(claudeEditTools, r.Tool):
		return p.mayWrite(cmp.Or(r.Input.File, r.Input.Notebook))
	case r.Tool == "Bash" && p.Shell:
		paths := dotPaths(r.Input.Command)
		return len(paths) > 0 && !slices.ContainsFunc(paths, func(path string) bool {
			expanded := strings.HasPrefix(path, "~") || strings.Contains(path, "$")
			if !filepath.IsAbs(path) {
				path = r.Cwd + "/" + path // not joined, which would hide a ".."
			}
			return expanded || !p.mayWrite(path) && !p.mayWrite(path+"/*")
		})
	}
	return false
}

func (p claudePolicy) mayWrite(path string) bool {
	rel := relativePath(p.Dir, path)
	parts := strings.Split(strings.ToLower(rel), "/")
	return path != "" && rel != "" && !slices.Contains(parts, ".git") && !slices.Contains(parts, ".dzplan") &&
		glob.Match(p.Writes, rel)
}

var dotSegment = lazyRegexp(`(?:^|/)\.[^./]`)

// dotPaths returns the words of a command that name a dot file or something in a dot
// directory. Those are the paths that Claude Code asks about.
func dotPaths(command string) []string {
	words := strings.FieldsFunc(command, func(r rune) bool {
		return unicode.IsSpace(r) || strings.ContainsRune(";&|<>()=`", r)
	})
	var paths []string
	for _, word := range words {
		word = strings.NewReplacer(`"`, "", "'", "", `\`, "").Replace(word)
		if dotSegment().MatchString(word) {
			paths = append(paths, word)
		}
	}
	return paths
}
