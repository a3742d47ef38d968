package drivers

import (
	"fmt"
	"os"
	"path/filepath"

	"dzplan/runtime/internal/fsutil"
)

// addSkills loads the stage's skills as a plugin. They are copied, since the
// model must be able to read their other files, and a writer could then edit them too.
func (c *claudeCall) addSkills() error {
	if len(c.req.Skills) == 0 {
		return nil
	}
	plugin := filepath.Join(c.dir, "stage")
	for i, skill := range c.req.Skills {
		target := filepath.Join(plugin, "skills", filepath.Base(skill))
		if fsutil.TargetExists(target) {
			target += fmt.Sprint("-", i+1)
		}
		if err := os.CopyFS(target, os.DirFS(skill)); err != nil {
			return fmt.Errorf("cannot copy the skill %s: %w", skill, err)
		}
	}
	manifest := filepath.Join(plugin, ".claude-plugin", "plugin.json")
	if err := os.Mkdir(filepath.Dir(manifest), 0o700); err != nil {
		return err
	}
	c.add("--plugin-dir", plugin, "--add-dir", plugin)
	return os.WriteFile(manifest, []byte(`{"name": "stage"}`), 0o600)
}
