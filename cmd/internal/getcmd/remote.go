package getcmd

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"dzplan/cmd/internal/cli"
	"dzplan/internal/lazyregexp"
	"dzplan/internal/modules"
)

var errNoSuchRef = errors.New("the repository has no such tag or branch")

// A remote is a module's repository, reached with the user's git.
type remote struct {
	modules.Module
	address string // the URL, with a relative path made absolute
	temp    string // git's working directory; the repository that receives the commit is made in it
}

func newRemote(root string, m modules.Module) (*remote, error) {
	r := &remote{Module: m, address: m.URL}
	if m.IsRelative() {
		r.address = filepath.Join(root, m.URL)
	}
	var err error
	r.temp, err = os.MkdirTemp("", "dzplan-get-")
	return r, err
}

func (r *remote) close() { _ = os.RemoveAll(r.temp) } // it is only a temporary directory

// userInfo matches credentials that the user's url.*.insteadOf may have put in a URL.
var userInfo = lazyregexp.New(`://[^/\s]*@`)

func (r *remote) git(ctx context.Context, input string, args ...string) ([]byte, error) {
	var stdout, stderr bytes.Buffer
	cmd := cli.Git(ctx, r.temp, args...)
	cmd.Env = append(cmd.Env, "GIT_DIR="+filepath.Join(r.temp, "repository"))
	cmd.Stdin = strings.NewReader(input)
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	if err := cmd.Run(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		detail := userInfo().ReplaceAllString(strings.TrimSpace(stderr.String()), "://")
		return nil, fmt.Errorf("git %s: %s (%w)", args[0], detail, err)
	}
	return stdout.Bytes(), nil
}

// resolve returns a pin, without a digest, of the commit that the ref names now.
// As in git, a tag wins over a branch of the same name.
func (r *remote) resolve(ctx context.Context) (modules.Pin, error) {
	if modules.IsCommit(r.Ref) {
		return modules.Pin{Module: r.Module, Commit: r.Ref}, nil
	}
	names := []string{"refs/tags/" + r.Ref + "^{}", "refs/tags/" + r.Ref, "refs/heads/" + r.Ref}
	switch {
	case r.Ref == "" || r.Ref == "HEAD":
		names = []string{"HEAD"}
	case strings.HasPrefix(r.Ref, "refs/"):
		names = []string{r.Ref + "^{}", r.Ref}
	}
	out, err := r.git(ctx, "", append([]string{"ls-remote", "--", r.address}, names...)...)
	if err != nil {
		return modules.Pin{}, err
	}
	commits := map[string]string{}
	for line := range strings.Lines(string(out)) {
		commit, name, _ := strings.Cut(strings.TrimSpace(line), "\t")
		commits[name] = commit
	}
	for _, name := range names {
		if modules.IsCommit(commits[name]) {
			return modules.Pin{Module: r.Module, Tag: strings.HasPrefix(name, "refs/tags/"), Commit: commits[name]}, nil
		}
	}
	return modules.Pin{}, fmt.Errorf("%w; ref takes a tag, a branch or a full commit id", errNoSuchRef)
}

// fetch brings one commit into the temporary repository.
func (r *remote) fetch(ctx context.Context, commit string) error {
	format := "sha1"
	if len(commit) == 64 {
		format = "sha256"
	}
	if _, err := r.git(ctx, "", "init", "--quiet", "--bare", "--template=", "--object-format="+format); err != nil {
		return err
	}
	fetch := []string{"fetch", "--quiet", "--no-tags", "--no-recurse-submodules"}
	if _, err := r.git(ctx, "", slices.Concat(fetch, []string{"--depth=1", "--", r.address, commit})...); err != nil {
		// Some servers send only whole branches and tags.
		all := []string{"--", r.address, "+refs/heads/*:refs/remotes/source/*", "+refs/tags/*:refs/tags/*"}
		if _, err := r.git(ctx, "", slices.Concat(fetch, all)...); err != nil {
			return err
		}
	}
	if _, err := r.git(ctx, "", "cat-file", "-e", commit+"^{commit}"); err != nil {
		return fmt.Errorf("the repository has no commit %s; if its history was rewritten, run `dzplan get --update`", commit)
	}
	return nil
}
