package drivers

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"dzplan/internal/vendors"
	"dzplan/runtime/backend"
)

// PreflightChecker returns the checks that a run may make of a backend, or nil.
// A run starts a wrapper script only to call it, since the script might take any
// arguments for a prompt, which would cost money outside the budget.
func PreflightChecker(driver backend.Driver, s backend.Setup) backend.Checker {
	switch driver.(type) {
	case codex, opencode, copilot, qwen, pi: // their checks start the program
		if isWrapper(s) {
			return programChecker{}
		}
	}
	checker, _ := driver.(backend.Checker)
	return checker
}

// isWrapper reports whether a backend's program is outside the places where its CLI is installed.
func isWrapper(s backend.Setup) bool {
	argv, err := resolveCommand(s, vendorEnv{}.environment(s))
	return err != nil || len(argv) > 1 || !isInstalledCLI(s.Backend.Protocol, argv[0])
}

// isInstalledCLI reports whether a program is where npm, Homebrew or the vendor's installer puts a protocol's CLI.
func isInstalledCLI(protocol, program string) bool {
	cli, _ := vendors.CLI(protocol)
	places := []string{
		"/" + cli.Package, "/Cellar/" + cli.Name + "/", "/Caskroom/" + cli.Name + "/", "/Caskroom/" + filepath.Base(cli.Package),
		"/." + cli.Name + "/packages/", "/" + cli.Name + "/versions/",
	}
	path := filepath.ToSlash(resolveLinks(program))
	return slices.ContainsFunc(places, func(place string) bool { return strings.Contains(path, place) })
}

// programChecker finds a missing program or key, and starts nothing.
type programChecker struct{}

func (programChecker) Check(_ context.Context, s backend.Setup, _ backend.Access) *backend.Fault {
	_, fault := prepareCommand(s, vendorEnv{}.environment(s))
	return fault
}
