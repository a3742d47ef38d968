package snapshot

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path"
	"path/filepath"
	"strings"

	"dzplan/internal/glob"
	"dzplan/internal/vendors"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/fsutil"
	"dzplan/runtime/internal/workdir"
)

// maxSettingsDepth ends the search in a directory of settings that links to itself.
const maxSettingsDepth = 8

// CarrySettings copies the agent CLIs' ignored settings from the user's checkout, and
// returns the names of those in the project. The CLIs also read the directories above it.
func (c *Copy) CarrySettings(ctx context.Context) ([]effect.FileName, error) {
	c.settings = nil
	var names []string
	for dir := path.Clean("./" + c.origin.Prefix); ; dir = path.Dir(dir) {
		for _, name := range vendors.ProjectSettings() {
			names = append(names, filesAt(c.origin.Dir, path.Join(dir, name), maxSettingsDepth)...)
		}
		if dir == "." {
			break
		}
	}
	var seen map[string]bool
	var carried []effect.FileName
	for _, name := range names {
		if !isFree(c.repo.Dir, name) {
			continue
		}
		if seen == nil {
			listed, err := c.lister.listFiles(ctx, c.origin.Runner)
			if err != nil {
				return nil, err
			}
			seen = workdir.NameSet(listed)
		}
		if seen[name] || hasAncestorIn(seen, name) { // not ignored, so the workspace has deleted it
			continue
		}
		if err := c.copySetting(name); err != nil {
			return nil, err
		}
		c.settings = append(c.settings, name)
		if inProject, ok := strings.CutPrefix(name, c.repo.Prefix); ok {
			carried = append(carried, effect.FileName(inProject))
		}
	}
	return carried, nil
}

// filesAt returns a file, or the files in a directory. It follows links, since personal
// settings are often kept elsewhere.
func filesAt(top, name string, depth int) (names []string) {
	info, err := os.Stat(filepath.Join(top, name))
	if err != nil || depth == 0 || workdir.IsPrivate(name) {
		return nil
	}
	if info.Mode().IsRegular() {
		return []string{name}
	}
	entries, _ := os.ReadDir(filepath.Join(top, name)) // the CLI cannot read it either
	for _, e := range entries {
		names = append(names, filesAt(top, path.Join(name, e.Name()), depth-1)...)
	}
	return names
}

func (c *Copy) copySetting(name string) error {
	source, err := filepath.EvalSymlinks(filepath.Join(c.origin.Dir, name))
	if err != nil {
		return err
	}
	target := filepath.Join(c.repo.Dir, name)
	if err := fsutil.CopyFile(source, target); err != nil || path.Ext(name) != ".json" {
		return err
	}
	content, err := os.ReadFile(target)
	if err != nil {
		return err
	}
	extended, ok := extendPermissions(content, c.relocation(c.origin))
	if !ok {
		return nil
	}
	return errors.Join(os.Remove(target), os.WriteFile(target, extended, 0o600))
}

// extendPermissions repeats for the copy each permission rule that names a path in the
// checkout. The original rule stays, since an agent can still reach that path.
func extendPermissions(content []byte, r relocation) (_ []byte, changed bool) {
	var settings map[string]any
	if json.Unmarshal(content, &settings) != nil {
		return nil, false
	}
	permissions, _ := settings["permissions"].(map[string]any)
	for key, value := range permissions {
		rules, _ := value.([]any)
		for _, rule := range rules {
			text, _ := rule.(string)
			if found := r.mentions("", []byte(text)); len(found) > 0 {
				rules = append(rules, strings.ReplaceAll(text, text[found[0].start:found[0].end], r.to))
				permissions[key] = rules
				changed = true
			}
		}
	}
	extended, err := json.MarshalIndent(settings, "", "  ")
	return extended, changed && err == nil
}

// excludeSettings has git ignore the copied settings, since the rule that ignores the
// originals may be one that the copy lacks.
func (c *Copy) excludeSettings() error {
	if len(c.settings) == 0 {
		return nil
	}
	file := filepath.Join(c.repo.GitDir, "info", "exclude")
	rules, err := os.ReadFile(file)
	if err != nil && !fsutil.IsNotExist(err) {
		return err
	}
	for _, name := range c.settings {
		if line := "\n/" + glob.Literal(name) + "\n"; !strings.Contains(string(rules), line) {
			rules = append(rules, line...)
		}
	}
	return errors.Join(os.MkdirAll(filepath.Dir(file), 0o777), os.WriteFile(file, rules, 0o666))
}
