package drivers

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"dzplan/internal/vendors"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/proc"
)

// Version asks a vendor's CLI for its version, giving it no credential. Both
// versions are "" for any other protocol, whose program might take the flag for
// a prompt.
func Version(ctx context.Context, s backend.Setup) (installed, tested string, err error) {
	cli, isVendor := vendors.CLI(s.Backend.Protocol)
	if !isVendor {
		return "", "", nil
	}
	tested = cli.TestedVersion
	e := env(proc.BaseEnv(s.Environ))
	if path, ok := s.Backend.Env["PATH"]; ok { // so that it is the program that a call would run
		e = append(e, "PATH="+path)
	}
	argv, err := resolveCommand(s, e)
	if err != nil {
		return "", tested, err
	}

	const maxOutput = 4096
	var stdout, stderr []byte
	into := func(kept *[]byte) writerFunc {
		return func(p []byte) { *kept = append(*kept, p[:min(len(p), maxOutput-len(*kept))]...) }
	}
	exit, err := proc.Run(ctx, proc.Cmd{
		Argv: append(argv, "--version"), Dir: s.Root, Env: e,
		Stdout: into(&stdout), Stderr: into(&stderr), Grace: 100 * time.Millisecond,
	})
	printed := strings.TrimSpace(string(stdout) + "\n" + string(stderr))
	switch {
	case err != nil:
		return "", tested, err
	case exit.Stopped:
		return "", tested, errors.New("--version did not end in time")
	case exit.Code != 0:
		return "", tested, errors.New(strings.TrimSuffix(fmt.Sprintf("--version ended with %s: %s", exit, printed), ": "))
	}
	return regexp.MustCompile(`\d+\.\d+\.\d+(-[\w.]+)?`).FindString(printed), tested, nil
}
