package snapshot

// A stage may run `git clean -fdx` or `git stash --all`. These remove ignored files,
// and so would remove the run's journal, but both skip a nested repository. So while
// any run is open, a .git file in .dzplan makes it look like one.

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"dzplan/runtime/internal/fsutil"
	"dzplan/runtime/internal/git"
	"dzplan/runtime/internal/workdir"
)

const (
	gitfileText = "gitdir: trees\n"
	excludeLine = workdir.PrivateDir + "/\n"
)

func gitfilePath(root string) string { return filepath.Join(root, workdir.PrivateDir, ".git") }

// ProtectFromGitClean lasts until the project's last store is closed. It ignores errors,
// since a run can proceed without the protection.
func (s *Store) ProtectFromGitClean(ctx context.Context) {
	if !s.InGit() || fsutil.Exists(gitfilePath(s.Root)) || excludePrivate(s.project) != nil {
		return
	}
	// A nested repository cannot ignore itself, and one that is not ignored breaks `git add -A`.
	// The project's own rules may override ours, as "!*/" does.
	_, ignored, _ := s.project.In(s.Root).Query(ctx, "check-ignore", "--quiet", "--no-index", workdir.PrivateDir)
	if ignored {
		_ = os.WriteFile(gitfilePath(s.Root), []byte(gitfileText), 0o600)
	}
}

// allowGitClean lets the user clean up again, once the last store has closed.
func allowGitClean(root string) {
	if text, _ := os.ReadFile(gitfilePath(root)); string(text) != gitfileText {
		return
	}
	lock := storeLock(root)
	defer lock.Close()
	if last, _ := lock.TryLock(); last {
		_ = os.Remove(gitfilePath(root))
	}
}

// excludePrivate lists our directory among those that only this clone ignores.
func excludePrivate(r *git.Repository) error {
	file := filepath.Join(r.CommonDir, "info", "exclude")
	rules, err := os.ReadFile(file)
	if err != nil && !fsutil.IsNotExist(err) || strings.Contains("\n"+string(rules), "\n"+excludeLine) {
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
