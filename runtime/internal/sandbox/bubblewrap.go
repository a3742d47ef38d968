package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"dzplan/runtime/internal/proc"
)

// Check returns an error, for [Explain], if no sandbox can start on this machine.
func Check(ctx context.Context, environ []string, project string) error {
	s, err := Open(Spec{Environ: environ, Project: project, ReadOnly: true})
	if err != nil {
		return err
	}
	defer s.Close()
	return proc.TryConfiner(ctx, s)
}

// Explain adds a remedy to the error of a sandbox that did not start.
func Explain(err error) error {
	failed, ok := errors.AsType[*proc.ConfineError](err)
	if !ok || failed.Output == "" {
		return err
	}
	return fmt.Errorf("%w; %s", err, remedy(failed.Output, os.ReadFile))
}

func remedy(output string, readFile func(string) ([]byte, error)) string {
	setting := func(name string) string {
		value, _ := readFile("/proc/sys/" + strings.ReplaceAll(name, ".", "/")) // most kernels lack some
		return strings.TrimSpace(string(value))
	}
	mentions := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(output, word) })
	}
	switch {
	case mentions("Unknown option"):
		return "install a newer bubblewrap"
	case !mentions("namespace", "uid map", "loopback", "Operation not permitted", "slave"):
		return "check the paths in the sandbox block, and run `dzplan doctor`"
	case setting("kernel.apparmor_restrict_unprivileged_userns") == "1":
		return "AppArmor restricts user namespaces: give bwrap a profile that allows them, " +
			"or run `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`"
	case setting("kernel.unprivileged_userns_clone") == "0":
		return "allow user namespaces with `sudo sysctl kernel.unprivileged_userns_clone=1`"
	case setting("user.max_user_namespaces") == "0":
		return "allow user namespaces with `sudo sysctl user.max_user_namespaces=15000`"
	}
	return "it needs user namespaces; in Docker, use --security-opt with seccomp=unconfined, " +
		"apparmor=unconfined and systempaths=unconfined"
}

// unsupported returns why a system has no sandbox, or nil for Linux.
func unsupported(goos string) error {
	switch goos {
	case "linux":
		return nil
	case "windows":
		return errors.New("it needs Linux; run dzplan in WSL 2")
	}
	return errors.New("it needs Linux; run dzplan in a Linux virtual machine or container, or on a Temporal worker on Linux")
}

// findBubblewrap passes over the directories of PATH in which a confined process could have put a program.
func findBubblewrap(spec Spec) (string, error) {
	if err := unsupported(runtime.GOOS); err != nil {
		return "", err
	}
	for _, dir := range searchPath(spec.Environ) {
		path, err := proc.LookPath(filepath.Join(dir, "bwrap"), "/", nil)
		writable := func(top string) bool { return contains(top, dir) }
		if err == nil && !slices.ContainsFunc(append([]string{spec.Project, spec.Workspace}, spec.Write...), writable) {
			return path, nil
		}
	}
	return "", errors.New("bwrap is not on PATH; install bubblewrap (`apt install bubblewrap`, `dnf install bubblewrap`)")
}
