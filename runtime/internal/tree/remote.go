package tree

// Machines that share no disk share a git remote. All that one run puts there is
// under refs/dzplan/RUN/, and is named for its contents:
//
//	trees/ID    a commit of that tree, whose parent holds the tree that it came from
//	commits/ID  that commit
//	files/ID    a commit with that blob as its one file, "content"
//
// So a push can be repeated or raced. Each machine has a bare repository in which
// the same refs say what it need not fetch.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"dzplan/runtime/internal/effect"
	"dzplan/runtime/run"
)

// EmptyFile is the id of the file that never has to travel.
const EmptyFile = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"

// answerLimit is how long a remote may take over a question that moves no objects.
const answerLimit = 10 * time.Second

// A Remote is a git remote, and this machine's copy of what it has sent there or
// fetched. It is safe for concurrent use.
type Remote struct {
	url     string
	unknown error // why url leads nowhere; only what needs the remote fails for it
	environ []string
	objects objects
	user    git        // the same repository, with the user's settings and credentials
	refs    sync.Mutex // held to change the local refs
}

// OpenRemote keeps its copy in dir. Name is a URL, a path, or a remote of the
// repository at project. It makes no connection.
func OpenRemote(ctx context.Context, dir, project, name string, environ []string) (*Remote, error) {
	user := userGit(project, environ)
	address, err := user.run(ctx, "ls-remote", "--get-url", "--end-of-options", name)
	if err != nil {
		return nil, err
	}
	var unknown error
	if !strings.Contains(address, ":") && !filepath.IsAbs(address) {
		if address != name {
			address = filepath.Join(project, address)
		}
		if address, err = filepath.Abs(address); err != nil || !exists(address) {
			address, unknown = name, run.Failf(run.BadUsage, "%q is no directory, and no remote of %s; name the shared git remote with --repo", name, project)
		}
	}
	transport := slices.DeleteFunc(slices.Clone(environ), func(v string) bool {
		return !slices.ContainsFunc([]string{"GIT_SSH", "GIT_SSL_", "GIT_ASKPASS=", "GIT_PROXY_"}, func(p string) bool { return strings.HasPrefix(v, p) })
	})
	r := &Remote{url: address, unknown: unknown, environ: environ, objects: objectsIn(dir, environ), user: user.in(dir).with(transport...).with("GIT_DIR=" + dir)}
	r.user = r.user.withSettings("http.lowSpeedLimit=1", "http.lowSpeedTime=60", "maintenance.auto=false")
	if err := r.objects.create(); err != nil {
		return nil, err
	}
	r.user, err = r.user.withTransportOf(ctx, user)
	return r, err
}

// Objects returns the directory to give as [snapshot.Config.ObjectsDir].
func (r *Remote) Objects() string { return r.objects.dir }

// String returns the remote's address without any credential in it.
func (r *Remote) String() string {
	u, err := url.Parse(r.url)
	if err != nil || u.User == nil || u.Scheme == "ssh" {
		return r.url
	}
	u.User = nil
	return u.String()
}

// talk runs a git command that connects to the remote. An error that is no
// [*run.Failure] may pass.
func (r *Remote) talk(ctx context.Context, command []string, refs ...string) (string, error) {
	if r.unknown != nil {
		return "", r.unknown
	}
	out, err := r.user.run(ctx, slices.Concat(command, []string{"--end-of-options", r.url}, refs)...)
	if err == nil || ctx.Err() != nil {
		return out, err
	}
	said := strings.Join(strings.Fields(strings.ReplaceAll(err.Error(), r.url, r.String())), " ")
	if strings.Contains(said, "couldn't find remote ref") {
		return "", run.Failf(run.StorageFailed, "the git remote %s lacks part of the run; is --repo the same everywhere? %s", r, said)
	}
	return "", fmt.Errorf("cannot use the git remote %s: %s", r, said)
}

// Tip returns the commit of a branch of the remote, or "" if it has no such branch.
func (r *Remote) Tip(ctx context.Context, branch string) (string, error) {
	limited, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	out, err := r.talk(limited, []string{"ls-remote"}, "refs/heads/"+branch)
	if err != nil && ctx.Err() == nil && limited.Err() != nil {
		err = fmt.Errorf("the git remote %s did not answer within %v", r, answerLimit)
	}
	tip, _, _ := strings.Cut(out, "\t")
	return tip, err
}

// Keep stores a file on this machine, and returns the id by which it can travel.
func (r *Remote) Keep(ctx context.Context, content io.Reader) (string, error) {
	var id strings.Builder
	err := r.objects.pipe(ctx, content, &id, "hash-object", "-w", "--stdin")
	return strings.TrimSpace(id.String()), err
}

// A Shelf is one run's part of a remote.
type Shelf struct {
	*Remote
	run string
}

// Shelf returns the part of the remote that belongs to a run.
func (r *Remote) Shelf(runID string) Shelf { return Shelf{r, runID} }

// A Parcel names things that travel together. Empty names are passed over.
type Parcel struct {
	Trees   []effect.Tree
	Commits []string
	Files   []string
}

func (s Shelf) ref(kind, id string) string { return "refs/dzplan/" + s.run + "/" + kind + "/" + id }

// FileRef returns the ref that holds a file.
func (s Shelf) FileRef(id string) string { return s.ref("files", id) }

// An item is one thing in a parcel.
type item struct{ kind, id string }

func (p Parcel) items() (items []item) {
	add := func(kind, id string) {
		if it := (item{kind, id}); id != "" && id != EmptyFile && !slices.Contains(items, it) {
			items = append(items, it)
		}
	}
	for _, t := range p.Trees {
		add("trees", string(t))
	}
	for _, id := range p.Commits {
		add("commits", id)
	}
	for _, id := range p.Files {
		add("files", id)
	}
	return items
}

// Fetch brings whatever of a parcel this machine lacks.
func (s Shelf) Fetch(ctx context.Context, p Parcel) error {
	lacking := func() (specs []string) {
		for _, it := range p.items() {
			if ref := s.ref(it.kind, it.id); !exists(filepath.Join(s.objects.dir, ref)) { // our refs are never packed
				specs = append(specs, "+"+ref+":"+ref)
			}
		}
		return specs
	}
	if lacking() == nil {
		return nil
	}
	s.refs.Lock()
	defer s.refs.Unlock()
	return s.fetch(ctx, lacking()...)
}

func (r *Remote) fetch(ctx context.Context, specs ...string) (err error) {
	if len(specs) > 0 {
		_, err = r.talk(ctx, []string{"fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules"}, specs...)
	}
	return err
}

// Read fetches a file and writes it to w.
func (s Shelf) Read(ctx context.Context, w io.Writer, id string) error {
	if err := s.Fetch(ctx, Parcel{Files: []string{id}}); err != nil || id == EmptyFile {
		return err
	}
	return s.objects.pipe(ctx, nil, w, "cat-file", "blob", id)
}

// Push sends a parcel, whose trees were made from a tree that is there already.
// An empty parcel costs nothing.
func (s Shelf) Push(ctx context.Context, from effect.Tree, p Parcel) error {
	return s.push(ctx, s.ref("trees", string(from)), p)
}

func (s Shelf) push(ctx context.Context, parent string, p Parcel) error {
	var specs []string
	var updates strings.Builder
	for _, it := range p.items() {
		commit, err := s.wrap(ctx, parent, it)
		if err != nil {
			return err
		}
		specs = append(specs, "+"+commit+":"+s.ref(it.kind, it.id))
		fmt.Fprintf(&updates, "update %s %s\n", s.ref(it.kind, it.id), commit)
	}
	if specs == nil {
		return nil
	}
	if err := s.send(ctx, nil, specs...); err != nil {
		return err
	}
	s.refs.Lock()
	defer s.refs.Unlock()
	_, err := s.objects.feed(ctx, updates.String(), "update-ref", "--stdin")
	return err
}

func (r *Remote) send(ctx context.Context, options []string, specs ...string) error {
	_, err := r.talk(ctx, append([]string{"push", "--quiet", "--no-follow-tags", "--no-signed", "--recurse-submodules=no"}, options...), specs...)
	return err
}

// wrap returns a commit that holds an item, since hosts take refs to nothing else.
func (s Shelf) wrap(ctx context.Context, parent string, it item) (string, error) {
	const message = "Part of a dzplan run"
	switch epoch := time.Unix(0, 0); it.kind {
	case "trees":
		return s.objects.commit(ctx, effect.Tree(it.id), parent, message, epoch)
	case "files":
		t, err := s.objects.feed(ctx, "100644 blob "+it.id+"\tcontent\n", "mktree")
		commit, commitErr := s.objects.commit(ctx, effect.Tree(t), "", message, epoch)
		return commit, cmp.Or(err, commitErr)
	}
	return it.id, nil
}

// commit gives the same commit for the same arguments, on any machine.
func (o objects) commit(ctx context.Context, t effect.Tree, parent, message string, at time.Time) (string, error) {
	g := o.git
	for _, role := range []string{"GIT_AUTHOR", "GIT_COMMITTER"} {
		g = g.with(role+"_NAME=dzplan", role+"_EMAIL=dzplan@localhost", fmt.Sprintf("%s_DATE=@%d +0000", role, at.Unix()))
	}
	args := []string{"commit-tree", "-m", message, string(t)}
	if parent != "" {
		args = append(args, "-p", parent)
	}
	return g.run(ctx, args...)
}

// treeOf returns a commit's tree, or the empty tree for no commit.
func (o objects) treeOf(ctx context.Context, commit string) (effect.Tree, error) {
	if commit == "" {
		return emptyTree, nil
	}
	id, err := o.resolve(ctx, commit+"^{tree}")
	if err == nil && id == "" {
		err = errors.New("the commit " + commit + " is not on this machine")
	}
	return effect.Tree(id), err
}
