package drivers

import (
	"errors"
	"fmt"
	"maps"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"dzplan/internal/vendors"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/proc"
)

// A vendorEnv names the variables that belong to one CLI.
type vendorEnv struct {
	key       string // takes the API key that key_env names
	otherKey  string // an API key that the CLI does not send, but an ACP agent may; also in tokens
	tokens    string // other credentials, withheld if key_env is set
	configDir string // takes config_dir
	settings  string // endpoints and the like; a final * stands for any ending
}

// env is a child's environment. Of two entries with one name, the last wins.
type env []string

func (e env) get(name string) string { return proc.Getenv(e, name) }

// first returns the first of the names that has a value, or "".
func (e env) first(names ...string) string {
	for _, name := range names {
		if e.get(name) != "" {
			return name
		}
	}
	return ""
}

func (e env) without(names ...string) env {
	return slices.DeleteFunc(slices.Clone(e), func(entry string) bool { return proc.MatchesName(entry, names) })
}

// environment returns what a backend's program may see: the variables that
// every child gets, the vendor's, the extra ones, and what the block says.
func (v vendorEnv) environment(s backend.Setup, extra ...string) env {
	b := s.Backend
	own := strings.Fields(v.key + " " + v.configDir + " " + v.settings)
	if b.KeyEnv == "" {
		own = append(own, strings.Fields(v.tokens)...)
	} else if v.key == "" {
		own = append(own, b.KeyEnv)
	}
	e := env(proc.BaseEnv(s.Environ, slices.Concat(own, extra, b.PassEnv)...))
	if e.get("USER") == "" && loginName() != "" {
		e = append(e, "USER="+loginName())
	}
	if b.KeyEnv != "" && v.key != "" {
		e = append(e, v.key+"="+apiKey(s))
	}
	if b.ConfigDir != "" && v.configDir != "" {
		e = append(e, v.configDir+"="+configDir(s))
	}
	for _, name := range slices.Sorted(maps.Keys(b.Env)) {
		e = append(e, name+"="+b.Env[name])
	}
	return e.without(b.DropEnv...)
}

// loginName stands in for USER, which a scheduler may leave out. On macOS a CLI
// needs it to find its login in the keychain.
var loginName = sync.OnceValue(func() string {
	current, err := user.Current()
	if err != nil {
		return ""
	}
	return current.Username
})

// callEnv returns the environment of one call: the backend's, and the stage's own variables.
// A stage that can run commands also gets the variables of the user's toolchains.
// [runProgram] applies it.
func callEnv(req backend.Request, e env) env {
	var toolchains env
	if req.Access == backend.Write || len(req.Tools)+len(req.ExtraTools) > 0 {
		base := proc.BaseEnv(req.Environ) // a driver may have removed some of these
		toolchains = slices.DeleteFunc(proc.ToolEnv(req.Environ), func(entry string) bool {
			return slices.Contains(base, entry)
		})
	}
	return slices.Concat(toolchains.without(req.Backend.DropEnv...), e, req.Env)
}

// keyName is the variable from which the user gave the vendor's API key.
func (v vendorEnv) keyName(s backend.Setup, name string) string {
	if name == v.key && s.Backend.KeyEnv != "" {
		return s.Backend.KeyEnv
	}
	return name
}

func apiKey(s backend.Setup) string {
	return strings.TrimSpace(proc.Getenv(s.Environ, s.Backend.KeyEnv))
}

// missingKey refuses a backend whose key_env is empty, which would otherwise
// fall back on some other account.
func missingKey(s backend.Setup) *backend.Fault {
	if s.Backend.KeyEnv == "" || apiKey(s) != "" {
		return nil
	}
	return faultf(backend.Login, "%s is not set; backend %q takes its API key from there (key_env)",
		s.Backend.KeyEnv, s.Backend.Name)
}

func configDir(s backend.Setup) string {
	dir := expandHome(proc.Getenv(s.Environ, "HOME"), s.Backend.ConfigDir)
	if filepath.IsAbs(dir) {
		return dir
	}
	return filepath.Join(blockDir(s), dir)
}

// blockDir is the directory of the file that declares the backend.
func blockDir(s backend.Setup) string {
	if filepath.IsAbs(s.Backend.Dir) {
		return s.Backend.Dir
	}
	return filepath.Join(s.Root, s.Backend.Dir)
}

func expandHome(home, path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(home, rest)
	}
	return path
}

// resolveCommand returns the backend's command with its program found. A relative path
// is looked for beside the block's file and then in the project root, and never
// in the workspace, where the program will run.
func resolveCommand(s backend.Setup, e env) ([]string, error) {
	b := s.Backend
	cli, isVendor := vendors.CLI(b.Protocol)
	argv := slices.Clone(b.Command)
	if len(argv) == 0 {
		if !isVendor {
			return nil, fmt.Errorf("give backend %q a command", b.Name)
		}
		argv = slices.Clone(cli.Command)
	}
	program := expandHome(proc.Getenv(s.Environ, "HOME"), argv[0])
	path, err := proc.LookPath(program, blockDir(s), e)
	if errors.Is(err, proc.ErrNotFound) {
		path, err = proc.LookPath(program, s.Root, e)
	}
	if errors.Is(err, proc.ErrNotFound) && isVendor && program == cli.Command[0] {
		return nil, errors.New(cli.Install())
	}
	argv[0] = path
	return argv, err
}

// prepareCommand returns the backend's command, or a fault if its program or its key is missing.
func prepareCommand(s backend.Setup, e env) ([]string, *backend.Fault) {
	argv, err := resolveCommand(s, e)
	if err != nil {
		return nil, faultf(backend.NotInstalled, "backend %q is not installed: %v", s.Backend.Name, err)
	}
	return argv, missingKey(s)
}

// programStatus is the status of a backend that runs a program.
func programStatus(s backend.Setup, e env, credential string, metered bool) backend.Status {
	st := installedStatus(s, credential, metered)
	if _, err := resolveCommand(s, e); err != nil {
		st.Installed = false
		st.Remedy = err.Error()
	}
	return st
}

func installedStatus(s backend.Setup, credential string, metered bool) backend.Status {
	if s.Backend.Billing != "" {
		metered = s.Backend.Billing == "metered"
	}
	return backend.Status{Installed: true, Credential: credential, Metered: metered, Priced: s.Backend.Price != nil}
}

// keyCredential names the backend's key_env, if that is set.
func keyCredential(s backend.Setup) string {
	if apiKey(s) == "" {
		return ""
	}
	return s.Backend.KeyEnv
}

func isReview(req backend.Request) bool {
	return req.Access == backend.Review || req.Access == backend.Isolated
}
