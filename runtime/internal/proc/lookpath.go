package proc

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// ErrNotFound is wrapped by the error for a program that is not there.
var ErrNotFound = errors.New("program not found")

// A StartError says why a program could not be started, and what to do.
type StartError struct {
	Program string
	Why     string
	Err     error
}

func (e *StartError) Error() string { return fmt.Sprintf("cannot run %q: %s", e.Program, e.Why) }
func (e *StartError) Unwrap() error { return e.Err }

const splitHint = "no shell splits a command, so give each argument as a string of its own"

// LookPath finds a program as a shell would, given its working directory
// and environment: a name with a slash is a path, and any other is on PATH.
func LookPath(name, dir string, env []string) (string, error) {
	inDir := func(path string) string {
		if filepath.IsAbs(path) {
			return path
		}
		return filepath.Join(dir, path)
	}
	if strings.ContainsRune(name, '/') {
		path := inDir(name)
		if executable(path) {
			return path, nil
		}
		if _, err := os.Stat(path); err != nil {
			hint := "check the path, which starts from the directory that it runs in"
			if strings.ContainsRune(name, ' ') {
				hint = splitHint
			}
			return "", &StartError{name, fmt.Sprintf("there is no file %q; %s", path, hint), ErrNotFound}
		}
		return "", execError(name, syscall.EACCES)
	}
	search := Getenv(env, "PATH")
	if search == "" {
		search = "/usr/local/bin:/usr/bin:/bin"
	}
	for _, directory := range filepath.SplitList(search) {
		if path := filepath.Join(inDir(directory), name); executable(path) {
			return path, nil
		}
	}
	why := "it is not on PATH; install it, or give its path"
	if executable(inDir(name)) {
		why = fmt.Sprintf("it is not on PATH; write %q to run the file in this directory", "./"+name)
	} else if strings.ContainsRune(name, ' ') {
		why = "it is not on PATH; " + splitHint
	}
	return "", &StartError{name, why, ErrNotFound}
}

func executable(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

// execError explains why the kernel would not run a file that is there.
func execError(program string, errno syscall.Errno) error {
	why := errno.Error()
	switch errno {
	case syscall.EACCES:
		why = "it is not an executable file; try chmod +x"
	case syscall.ENOEXEC:
		why = "it is not a program for this machine; a script needs a first line such as #!/bin/sh"
	case syscall.ENOENT:
		why = "the interpreter on its #! line is missing, or that line ends in a carriage return"
	case syscall.E2BIG:
		why = "its arguments and environment are too long for the system; pass large values on stdin"
	}
	return &StartError{program, why, errno}
}
