package perform

// This file turns a stage's sandbox into paths and hosts of this machine.

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"dzplan/compiler/ir"
	"dzplan/internal/allowlist"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/control"
	"dzplan/runtime/internal/drivers"
	"dzplan/runtime/internal/proc"
	"dzplan/runtime/internal/sandbox"
	"dzplan/runtime/internal/snapshot"
	"dzplan/runtime/internal/workdir"
	"dzplan/runtime/run"
)

// sandboxFacts are what every confined stage of a run shares.
type sandboxFacts struct {
	once     sync.Once
	states   []string // the directories of every backend
	writable []string // by any stage
	hooks    []string // of the checkout
	err      error
}

func (h *handler) sandboxFacts() *sandboxFacts {
	f := &h.confinement
	f.once.Do(func() {
		for _, b := range h.cfg.Program.AllBackends() {
			if driver, ok := h.cfg.driver(b).(drivers.Confinable); ok {
				for _, state := range driver.SandboxNeeds(h.cfg.setup(b), "").State {
					f.states = append(f.states, state.Dir)
				}
			}
		}
		h.cfg.Program.Plan.Body.WalkPaths(func(path []*ir.Stage) {
			if s := h.cfg.Program.SandboxOf(path, false); s != nil {
				f.writable = append(f.writable, h.sandboxPaths(s.Write)...)
			}
		})
		f.writable = slices.Compact(slices.Sorted(slices.Values(f.writable)))
		if h.InGit() {
			f.hooks, f.err = h.trees.Project().HookDirs(context.WithoutCancel(h.ctx))
		}
	})
	return f
}

// sandboxPaths makes the entries of `read` or `write` absolute.
func (p *Performer) sandboxPaths(entries []string) (paths []string) {
	for _, entry := range entries {
		switch rest, inHome := strings.CutPrefix(entry, "~"); {
		case inHome:
			if home := proc.Getenv(p.cfg.Environ, "HOME"); filepath.IsAbs(home) {
				paths = append(paths, filepath.Join(home, rest))
			}
		case filepath.IsAbs(entry):
			paths = append(paths, filepath.Clean(entry))
		default:
			paths = append(paths, filepath.Join(p.cfg.Root, entry))
		}
	}
	return paths
}

// sandboxSpec returns what the order's processes may use, if they need nothing of their own.
func (h *handler) sandboxSpec() (sandbox.Spec, error) {
	facts := h.sandboxFacts()
	if facts.err != nil {
		return sandbox.Spec{}, facts.err
	}
	spec := sandbox.Spec{
		Environ: h.cfg.Environ, Project: h.cfg.Root, Network: h.Sandbox.Network, HostPorts: h.servicePorts,
		Write: h.sandboxPaths(h.Sandbox.Write), Read: h.sandboxPaths(h.Sandbox.Read),
		Hide:      slices.Concat(facts.states, snapshot.WorktreeParents(h.cfg.Root, h.cfg.Environ)),
		Private:   []string{filepath.Join(h.cfg.Root, workdir.PrivateDir), h.cfg.RunDir},
		Untrusted: facts.writable,
		Refused: func(host string) {
			if h.cfg.Progress != nil {
				h.cfg.Progress(h.Stage, h.sanitize("the sandbox refused "+host))
			}
		},
	}
	if socket := control.SocketOf(h.cfg.RunDir); socket != "" { // TMPDIR may be in the project, or listed
		spec.Private = append(spec.Private, filepath.Dir(socket))
	}
	var err error
	spec.Workspace, err = h.trees.Dir(h.Workspace)
	if err != nil {
		return spec, err
	}
	repo, err := h.trees.Repository(h.Workspace)
	if repo == nil {
		return spec, err
	}
	if h.Workspace != "" { // a worktree is a copy, so the project's neighbours may be written too
		spec.Workspace = repo.Dir
	}
	spec.Private = append(spec.Private, filepath.Join(repo.Dir, workdir.PrivateDir))
	spec.Protect = append(repo.ControlPaths(), facts.hooks...)
	spec.Inputs = slices.Concat([]string{repo.Dir, repo.CommonDir, repo.GitDir}, repo.Alternates())
	return spec, nil
}

// confine returns a context whose processes run in the order's sandbox, if it has one.
// Adjust adds what those processes need. Call release when they have ended.
func (h *handler) confine(ctx context.Context, adjust func(*sandbox.Spec)) (_ context.Context, release func() error, _ error) {
	if h.Sandbox == nil {
		return ctx, func() error { return nil }, nil
	}
	spec, err := h.sandboxSpec()
	if err != nil {
		return nil, nil, err
	}
	adjust(&spec)
	box, err := sandbox.Open(spec)
	if diskIsFull(err) {
		return nil, nil, storageFailed(err)
	} else if err != nil {
		return nil, nil, sandboxUnavailable(err)
	}
	forget := func() {}
	if spec.Backend == nil { // a call's own record names its sandbox
		forget = h.recordSandbox(box)
	}
	return box.Context(ctx), func() error {
		defer forget()
		h.refused.add(box.Refused())
		return box.Close()
	}, nil
}

func sandboxUnavailable(err error) error {
	return run.Failf(run.SandboxUnavailable, "the sandbox cannot start: %v", sandbox.Explain(err))
}

// sandboxFailure returns the failure of a process whose sandbox did not start, or nil.
func sandboxFailure(err error) error {
	if _, ok := errors.AsType[*proc.ConfineError](err); ok {
		return sandboxUnavailable(err)
	}
	return nil
}

// CheckSandbox returns a failure that says what to do if no sandbox can start here.
func CheckSandbox(ctx context.Context, environ []string, root string) error {
	if err := sandbox.Check(ctx, environ, root); err != nil {
		return sandboxUnavailable(err)
	}
	return nil
}

// confineCommand is confine for a command or a service, which is reached on its own ports. It changes the command's outputs.
func (h *handler) confineCommand(ctx context.Context, cmd *proc.Cmd, stdin string, ownPorts ...int) (context.Context, func() error, error) {
	ctx, release, err := h.confine(ctx, func(spec *sandbox.Spec) {
		spec.OwnPorts = ownPorts
		spec.Inputs = append(spec.Inputs, h.runFilesIn(slices.Concat(cmd.Argv, cmd.Env, []string{stdin}))...)
	})
	if err != nil {
		return nil, nil, err
	}
	if box := sandbox.From(ctx); box != nil {
		cmd.Stdout = box.Watch(cmd.Stdout)
		cmd.Stderr = box.Watch(cmd.Stderr)
	}
	return ctx, release, nil
}

// runFilesIn returns each `stdout_file` that texts name.
func (h *handler) runFilesIn(texts []string) (files []string) {
	for _, text := range texts {
		for _, rest := range strings.Split(text, h.cfg.RunDir+"/")[1:] {
			if name := passedFile().FindString(rest); name != "" && filepath.IsLocal(name) {
				files = append(files, filepath.Join(h.cfg.RunDir, name))
			}
		}
	}
	return files
}

// passedFile also matches the copies that a Temporal worker makes.
var passedFile = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:logs/\.empty|logs/[^/]+/\d+\.stdout|files/[0-9a-f]{40})`)
})

// confineBackend is confine for a driver. It changes the request to fit the sandbox.
func (h *handler) confineBackend(ctx context.Context, driver backend.Driver, req *backend.Request) (context.Context, func() error, error) {
	confinable, ok := driver.(drivers.Confinable)
	if !ok && h.Sandbox != nil {
		return nil, nil, run.Failf(run.SandboxUnavailable,
			"backend %q has a driver of its own, whose processes the sandbox cannot confine; use another backend", req.Backend.Name)
	}
	ctx, release, err := h.confine(ctx, func(spec *sandbox.Spec) {
		needs := confinable.SandboxNeeds(req.Setup, req.Model)
		for _, server := range req.MCP {
			needs.Hosts = append(needs.Hosts, sandbox.HostOfURL(server.URL))
			needs.Read = append(needs.Read, existingFiles(server.Command)...)
		}
		spec.Backend = &needs
		spec.ProxyEnv = assignments(req.Backend.Env)
		spec.ReadOnly = req.Access != backend.Write && len(req.Tools)+len(req.ExtraTools)+len(req.MCP) == 0
		if req.Access == backend.Isolated {
			spec.Workspace = req.Dir
			spec.Inputs = nil
		}
		spec.Inputs = slices.Concat(spec.Inputs, []string{req.Files}, h.runFilesIn(req.Env))
		if req.Session.To != "" {
			spec.Outputs = []string{req.Session.To}
		}
	})
	if err != nil {
		return nil, nil, err
	}
	if box := sandbox.From(ctx); box != nil {
		req.Environ = slices.Concat(req.Environ, box.Environ())
		req.Scratch = box.PrivateDir()
		req.Log = box.Watch(req.Log)
		req.ErrLog = box.Watch(req.ErrLog)
	}
	return ctx, release, nil
}

func existingFiles(words []string) []string {
	return slices.DeleteFunc(slices.Clone(words), func(word string) bool {
		info, err := os.Stat(word)
		return err != nil || !info.Mode().IsRegular()
	})
}

// refusedHosts gathers what the sandboxes of one order refused.
type refusedHosts struct {
	mu    sync.Mutex
	hosts []string
}

func (r *refusedHosts) add(hosts []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.hosts = slices.Compact(slices.Sorted(slices.Values(slices.Concat(r.hosts, hosts))))
}

// withRefusals adds a warning if the order's sandboxes, which have been released, refused a host.
func (h *handler) withRefusals(warnings []run.Warning) []run.Warning {
	if len(h.refused.hosts) == 0 {
		return warnings
	}
	return append(warnings, run.Warning{Kind: run.RefusedHost, Detail: h.refusal(h.refused.hosts)})
}

// refusal names hosts, and the line that would allow them.
func (h *handler) refusal(hosts []string) string {
	place := "the sandbox block"
	allowed := h.Sandbox.Network
	if project := h.cfg.Program.Sandbox; project != nil {
		var limit []string
		if project.Network != nil {
			limit = project.Network.Entries
		}
		if slices.ContainsFunc(hosts, func(host string) bool { return !allowlist.CoversHost(limit, host) }) {
			place += " of dzplan.hcl"
			allowed = limit
		}
	}
	var quoted []string
	for _, entry := range slices.Concat(allowed, hosts) {
		quoted = append(quoted, strconv.Quote(entry))
	}
	return h.sanitize(fmt.Sprintf("the sandbox refused %s; to allow that, set network = [%s] in %s",
		strings.Join(hosts, ", "), strings.Join(quoted, ", "), place))
}
