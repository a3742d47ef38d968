package snapshot

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"dzplan/runtime/internal/fsutil"
	"dzplan/runtime/internal/git"
	"dzplan/runtime/internal/recordfile"
	"dzplan/runtime/internal/workdir"
)

// cloneRepository gives a worktree, whose files are in place, a repository with r's history,
// branches and tags but no remotes. Its HEAD is detached at r's.
func cloneRepository(ctx context.Context, r *git.Repository, to, project *git.Repository) error {
	head, err := r.Resolve(ctx, "HEAD")
	if err != nil {
		return err
	}
	refs, err := r.Run(ctx, "for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/tags",
		"refs/remotes")
	if err != nil {
		return err
	}
	config, err := configForClone(ctx, r)
	if err != nil {
		return err
	}
	files := map[string]string{"config": config, "HEAD": "ref: refs/heads/dzplan-workspace\n"}
	if head != "" {
		files["HEAD"] = head + "\n"
	}
	if refs != "" {
		files["packed-refs"] = refs + "\n"
	}
	for _, name := range []string{"info/exclude", "info/attributes", "shallow"} {
		if data, err := os.ReadFile(filepath.Join(r.CommonDir, name)); err == nil {
			files[name] = string(data)
		}
	}
	for _, name := range []string{"refs/heads", "objects/info", "info"} {
		if err := os.MkdirAll(filepath.Join(to.GitDir, name), 0o777); err != nil {
			return err
		}
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(to.GitDir, name), []byte(content), 0o666); err != nil {
			return err
		}
	}
	if err := project.ShareObjects(to); err != nil || head == "" {
		return err
	}
	if r != project { // a workspace may be gone before the one forked from it
		if err := copyOwnObjects(r, to); err != nil {
			return err
		}
	}
	return cloneIndex(ctx, r, to, head)
}

// refsDigest changes when a commit, branch or stash is made.
func refsDigest(ctx context.Context, r *git.Repository) (string, error) {
	refs, _, err := r.Query(ctx, "show-ref", "--head")
	return recordfile.Digest(refs), err
}

func copyOwnObjects(r *git.Repository, to *git.Repository) error {
	names, err := workdir.Walk(context.Background(), filepath.Join(r.GitDir, "objects"), []string{"??/*", "pack/*"},
		false)
	for _, name := range names {
		source := filepath.Join(r.GitDir, "objects", name)
		err = errors.Join(err, fsutil.CopyFile(source, filepath.Join(to.GitDir, "objects", name)))
	}
	return err
}

// cloneIndex fills the index from head. What a sparse checkout leaves out is
// marked so, or git would call it deleted.
func cloneIndex(ctx context.Context, r *git.Repository, to *git.Repository, head string) error {
	if _, err := to.Run(ctx, "read-tree", head); err != nil {
		return err
	}
	left, err := r.SparseExcluded(ctx)
	if err != nil || len(left) == 0 {
		return err
	}
	tracked, err := to.Run(ctx, "ls-files", "-z")
	if err != nil {
		return err
	}
	names := slices.DeleteFunc(git.Records(tracked), func(name string) bool { return !left[name] })
	_, err = to.RunWithInput(ctx, strings.Join(names, "\x00"), "update-index", "--skip-worktree", "-z", "--stdin")
	return err
}

// configForClone returns the settings that say who commits and how files are read.
// They are copied, since those that depend on the repository's place would be lost.
func configForClone(ctx context.Context, r *git.Repository) (string, error) {
	const wanted = `^(user\.(name|email)` +
		`|core\.(autocrlf|eol|filemode|symlinks|ignorecase|precomposeunicode|protectntfs)` +
		`|core\.(excludes|attributes)file|filter\..*|extensions\.objectformat)$`
	settings, err := r.Config(ctx, wanted)
	var b strings.Builder
	b.WriteString("[core]\n\trepositoryformatversion = 1\n\tbare = false\n")
	b.WriteString("[gc]\n\tauto = 0\n[maintenance]\n\tauto = false\n")
	// Its commits go nowhere, and it should leave no daemon behind.
	b.WriteString("[commit]\n\tgpgSign = false\n[tag]\n\tgpgSign = false\n[core]\n\tfsmonitor =\n")
	if lfs := filepath.Join(r.CommonDir, "lfs"); fsutil.Exists(lfs) {
		fmt.Fprintf(&b, "[lfs]\n\tstorage = %s\n", git.Quote(lfs))
	}
	for _, s := range settings {
		dot := strings.LastIndexByte(s.Name, '.')
		section := s.Name[:dot]
		if first, sub, ok := strings.Cut(section, "."); ok {
			section = first + " " + git.Quote(sub)
		}
		fmt.Fprintf(&b, "[%s]\n\t%s = %s\n", section, s.Name[dot+1:], git.Quote(s.Value))
	}
	return b.String(), err
}
