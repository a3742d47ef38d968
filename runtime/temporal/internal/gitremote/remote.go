// Package gitremote moves a run's files between machines that share only a git remote.
//
// Everything that one run puts there is under refs/dzplan/RUN/, named by its content:
//
//	trees/ID    a commit of that tree, whose parent holds the tree that it came from
//	commits/ID  that commit
//	files/ID    a commit with that blob as its one file, "content"
//
// So a push can be repeated, or race with another. Each machine has a bare repository
// in which the same refs record what it has already fetched.
//
// A [Remote] is the connection and that repository. [RunRefs] pushes and fetches for
// one run, and publishes its branch. A [Checkout] is where a worker runs a stage.
package gitremote

import (
	"context"
	"fmt"
	"io"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"dzplan/runtime/internal/fsutil"
	"dzplan/runtime/internal/git"
	"dzplan/runtime/run"
)

// EmptyFile is the id of the empty blob, which is never pushed or fetched.
const EmptyFile = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"

// queryTimeout is how long a remote may take over a question that moves no objects.
const queryTimeout = 10 * time.Second

// A Remote is a git remote, and this machine's copy of what it has sent there or
// fetched. It is safe for concurrent use.
type Remote struct {
	url     string
	badURL  error // why url is unusable; reported only when a connection is needed
	environ []string
	objects git.Objects
	user    git.Runner // the same repository, with the user's settings and credentials
	refs    sync.Mutex // held to change the local refs
}

// Open returns a remote whose local repository is in dir. Name is a URL, a path, or a
// remote of the repository at project. It makes no connection.
func Open(ctx context.Context, dir, project, name string, environ []string) (*Remote, error) {
	user := git.AsUser(project, environ)
	address, err := user.Run(ctx, "ls-remote", "--get-url", "--end-of-options", name)
	if err != nil {
		return nil, err
	}
	var badURL error
	if !strings.Contains(address, ":") && !filepath.IsAbs(address) {
		if address != name {
			address = filepath.Join(project, address)
		}
		address, err = filepath.Abs(address)
		if err != nil || !fsutil.Exists(address) {
			address = name
			badURL = run.Failf(run.BadUsage, "%q is neither a directory nor a remote of %s; "+
				"name the shared git remote with --repo", name, project)
		}
	}
	prefixes := []string{"GIT_SSH", "GIT_SSL_", "GIT_ASKPASS=", "GIT_PROXY_"}
	transport := slices.DeleteFunc(slices.Clone(environ), func(v string) bool {
		return !slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(v, p) })
	})
	r := &Remote{url: address, badURL: badURL, environ: environ, objects: git.ObjectsIn(dir, environ)}
	r.user = user.In(dir).With(transport...).With("GIT_DIR=" + dir)
	r.user = r.user.WithSettings("http.lowSpeedLimit=1", "http.lowSpeedTime=60", "maintenance.auto=false")
	if err := r.objects.Create(); err != nil {
		return nil, err
	}
	r.user, err = r.user.WithTransportOf(ctx, user)
	return r, err
}

// ObjectsDir returns the directory to give as [snapshot.Config.ObjectsDir].
func (r *Remote) ObjectsDir() string { return r.objects.Dir }

// String returns the remote's address without any credential in it.
func (r *Remote) String() string {
	u, err := url.Parse(r.url)
	if err != nil || u.User == nil || u.Scheme == "ssh" {
		return r.url
	}
	u.User = nil
	return u.String()
}

// connect runs a git command that connects to the remote. An error that is not a
// [*run.Failure] may be temporary.
func (r *Remote) connect(ctx context.Context, command []string, refs ...string) (string, error) {
	if r.badURL != nil {
		return "", r.badURL
	}
	out, err := r.user.Run(ctx, slices.Concat(command, []string{"--end-of-options", r.url}, refs)...)
	if err == nil || ctx.Err() != nil {
		return out, err
	}
	message := strings.Join(strings.Fields(strings.ReplaceAll(err.Error(), r.url, r.String())), " ")
	if strings.Contains(message, "couldn't find remote ref") {
		return "", run.Failf(run.StorageFailed,
			"the git remote %s lacks part of the run; is --repo the same everywhere? %s", r, message)
	}
	return "", fmt.Errorf("cannot use the git remote %s: %s", r, message)
}

// Tip returns the commit of a branch of the remote, or "" if it has no such branch.
func (r *Remote) Tip(ctx context.Context, branch string) (string, error) {
	limited, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	out, err := r.connect(limited, []string{"ls-remote"}, "refs/heads/"+branch)
	if err != nil && ctx.Err() == nil && limited.Err() != nil {
		err = fmt.Errorf("the git remote %s did not answer within %v", r, queryTimeout)
	}
	tip, _, _ := strings.Cut(out, "\t")
	return tip, err
}

// StoreFile stores a file on this machine, and returns the id by which to push it.
func (r *Remote) StoreFile(ctx context.Context, content io.Reader) (string, error) {
	var id strings.Builder
	err := r.objects.Pipe(ctx, content, &id, "hash-object", "-w", "--stdin")
	return strings.TrimSpace(id.String()), err
}

func (r *Remote) fetch(ctx context.Context, specs ...string) (err error) {
	if len(specs) > 0 {
		command := []string{"fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules"}
		_, err = r.connect(ctx, command, specs...)
	}
	return err
}

func (r *Remote) send(ctx context.Context, options []string, specs ...string) error {
	command := []string{"push", "--quiet", "--no-follow-tags", "--no-signed", "--recurse-submodules=no"}
	_, err := r.connect(ctx, append(command, options...), specs...)
	return err
}
