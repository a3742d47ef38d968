package runcmd

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"dzplan/runtime/run"
)

// command returns a shell command that finds the run from anywhere.
func (rn *runner) command(verb []string, flags ...string) string {
	_, locating := rn.host.Locate(rn.id)
	program := ProgramName(rn.cmd.Root().Name())
	return ShellWords(slices.Concat([]string{program}, verb, []string{rn.id}, locating, flags)...)
}

// resumeCommand returns the command that resumes the run, with the same kind of
// output as this one.
func (rn *runner) resumeCommand(flags ...string) string {
	if rn.events {
		flags = append(slices.Clone(flags), "--events")
	} else if rn.json {
		flags = append(slices.Clone(flags), "--json")
	}
	return rn.dialect.resumeCommand(flags)
}

// A fetcher is a Host whose runs leave their files elsewhere. Fetch returns the
// command that brings them here.
type fetcher interface{ Fetch(id string) []string }

// nextCommands returns the commands, other than resume, to suggest after an
// invocation. It leaves out those that this program does not have.
func (rn *runner) nextCommands(r *run.Result) (commands []string) {
	offer := func(comment string, verb ...string) {
		if _, rest, err := rn.cmd.Root().Find(verb); err == nil && len(rest) == 0 {
			commands = append(commands, rn.command(verb)+comment)
		}
	}
	if len(r.Debts) > 0 {
		offer("  # once another family can review", "debt", "settle")
	}
	if host, ok := rn.host.(fetcher); ok && r.Status == run.Completed {
		commands = append(commands, ShellWords(host.Fetch(r.ID)...)+"  # its files")
	}
	if r.Status == run.Running {
		offer("", "wait")
	}
	if r.Status == run.Completed || r.Status == run.Failed || r.Status == run.Running {
		offer("", "show")
	}
	return commands
}

// ProgramName returns name if PATH finds this very program by it, and otherwise
// the program's path.
func ProgramName(name string) string {
	self, err := os.Executable()
	if err != nil || builtByGoRun(self) {
		return name
	}
	if found, err := exec.LookPath(name); err == nil {
		a, errA := os.Stat(found)
		b, errB := os.Stat(self)
		if errA == nil && errB == nil && os.SameFile(a, b) {
			return name
		}
	}
	return self
}

// builtByGoRun reports whether a program is one that `go run` deletes when it ends.
func builtByGoRun(path string) bool {
	return filepath.Base(filepath.Dir(path)) == "exe" && strings.Contains(path, "go-build")
}

// ShellWords joins words so that a POSIX shell, or zsh, reads them back exactly.
func ShellWords(args ...string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./:,+@="
	quoted := slices.Clone(args)
	for i, word := range args {
		if word == "" || word[0] == '=' || strings.Trim(word, plain) != "" {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
