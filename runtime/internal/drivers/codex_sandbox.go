package drivers

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"

	"dzplan/internal/glob"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/proc"
	"dzplan/runtime/internal/sandbox"
)

var codexSandboxError = lazyRegexp(`(?im)^.*(?:bwrap|bubblewrap|sandbox-exec|sandbox_apply|landlock|seccomp).*$`)

// codexSandboxFault runs a command in Codex's sandbox, and returns a fault if the sandbox cannot start.
func codexSandboxFault(ctx context.Context, program []string, e env, dir string) *backend.Fault {
	const usageError = 2 // from a version without this command
	exit, printed := askCodex(ctx, program, e, dir, "sandbox", "--", "/bin/sh", "-c", ":")
	causes := codexSandboxError().FindAllString(printed, -1)
	if exit.Code == 0 || exit.Code == usageError || exit.Stopped || causes == nil {
		return nil
	}
	return faultf(backend.Rejected,
		"Codex's sandbox cannot start here, so it can neither read nor edit (%s); "+
			"run dzplan where `codex sandbox -- true` works, or use another backend",
		summarize(causes[len(causes)-1]))
}

// askCodex runs one of Codex's commands that call no model, and returns what it printed.
func askCodex(ctx context.Context, program []string, e env, dir string, args ...string) (proc.Exit, string) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	var stdout, stderr proc.Tail
	cmd := proc.Cmd{Argv: slices.Concat(program, args), Dir: dir, Env: e, Stdout: &stdout, Stderr: &stderr}
	exit, _ := proc.Run(ctx, cmd) // a program that cannot run prints nothing, and a call reports that
	return exit, stdout.String() + stderr.String()
}

// codexProtectedDirs are read-only in Codex's workspace unless they are added. So is .git, which stays so.
var codexProtectedDirs = []string{".codex", ".agents", ".aws"}

// codexWritableDirs returns what a writer may change besides the workspace: the protected
// directories that writes reaches, and build caches. The sandbox ignores a directory
// that is missing, so they are created. removeCreated removes those left empty in the workspace.
func codexWritableDirs(req backend.Request, e env) (dirs []string, removeCreated func()) {
	if req.Access != backend.Write {
		return nil, func() {}
	}
	var created []string
	for _, name := range codexProtectedDirs {
		if !glob.Overlap(req.Writes, []string{name + "/**"}) {
			continue
		}
		dir := filepath.Join(req.Dir, name)
		if os.Mkdir(dir, 0o777) == nil {
			created = append(created, dir)
		}
		if info, err := os.Lstat(dir); err == nil && info.IsDir() { // a link could lead out of the workspace
			dirs = append(dirs, dir)
		}
	}
	return append(dirs, sandbox.BuildCaches(req.Root, req.Dir, e)...), func() {
		for _, dir := range created {
			_ = os.Remove(dir) // fails if the model has written there
		}
	}
}
