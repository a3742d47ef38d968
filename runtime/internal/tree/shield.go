package tree

// A stage may well run `git clean -fdx` or `git stash --all`, which take ignored
// files, and so would take the journal from under the run. Both spare a nested
// repository. So while any run is open, .dzplan poses as one.

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
)

const (
	shieldText  = "gitdir: trees\n"
	excludeLine = private + "/\n"
)

func shieldFile(root string) string { return filepath.Join(root, private, ".git") }

// raiseShield does what it can: a run is no worse off without one.
func raiseShield(project *repository, root string) {
	if exists(shieldFile(root)) || project.excludePrivate() != nil {
		return
	}
	// A nested repository cannot ignore itself, and one in view breaks `git add -A`.
	// The project's own rules may outrank ours, as "!*/" does.
	if _, ignored, _ := project.in(root).ask(context.Background(), "check-ignore", "--quiet", "--no-index", private); ignored {
		_ = os.WriteFile(shieldFile(root), []byte(shieldText), 0o600)
	}
}

// lowerShield lets the user clean up again, once the last store has closed.
func lowerShield(root string) {
	if text, _ := os.ReadFile(shieldFile(root)); string(text) != shieldText {
		return
	}
	lock := storeLock(root)
	defer lock.Close()
	if last, _ := lock.TryLock(); last {
		_ = os.Remove(shieldFile(root))
	}
}

// excludePrivate lists our directory among those that only this clone ignores.
func (r *repository) excludePrivate() error {
	file := filepath.Join(r.common, "info", "exclude")
	rules, err := os.ReadFile(file)
	if err != nil && !absent(err) || strings.Contains("\n"+string(rules), "\n"+excludeLine) {
		return err
	}
	line := excludeLine
	if len(rules) > 0 && rules[len(rules)-1] != '\n' {
		line = "\n" + line
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o777); err != nil {
		return err
	}
	f, err := os.OpenFile(file, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return err
	}
	_, err = f.WriteString(line)
	return errors.Join(err, f.Close())
}
