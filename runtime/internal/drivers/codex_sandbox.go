package drivers

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"dzplan/internal/glob"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/proc"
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
	var stdout, stderr tailWriter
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
	for _, dir := range buildCaches(req.Dir, e) {
		tooWide := relativePath(dir, e.get("HOME")) != "" || relativePath(dir, req.Root) != ""
		if filepath.IsAbs(dir) && !tooWide && os.MkdirAll(dir, 0o777) == nil {
			dirs = append(dirs, dir)
		}
	}
	return dirs, func() {
		for _, dir := range created {
			_ = os.Remove(dir) // fails if the model has written there
		}
	}
}

// buildCaches returns the cache directories of the toolchains that are on PATH or that the workspace uses.
// It leaves out directories that also hold programs or settings, such as ~/.cargo and ~/.gradle.
func buildCaches(workspace string, e env) []string {
	home := e.get("HOME")
	xdg := cmp.Or(e.get("XDG_CACHE_HOME"), filepath.Join(home, ".cache"))
	cache := xdg
	config := cmp.Or(e.get("XDG_CONFIG_HOME"), filepath.Join(home, ".config"))
	if runtime.GOOS == "darwin" {
		cache = filepath.Join(home, "Library", "Caches")
		config = filepath.Join(home, "Library", "Application Support")
	}
	goFile, _ := os.ReadFile(cmp.Or(e.get("GOENV"), filepath.Join(config, "go", "env"))) // written by go env -w
	goEnv := append(env(strings.Split(string(goFile), "\n")), e...)
	goPath, _, _ := strings.Cut(cmp.Or(goEnv.get("GOPATH"), filepath.Join(home, "go")), string(os.PathListSeparator))
	cargo := cmp.Or(e.get("CARGO_HOME"), filepath.Join(home, ".cargo"))

	var dirs []string
	for _, c := range []struct{ program, manifest, configured, standard string }{
		{"go", "go.mod", goEnv.get("GOCACHE"), filepath.Join(cache, "go-build")},
		{"go", "go.mod", goEnv.get("GOMODCACHE"), filepath.Join(goPath, "pkg", "mod")},
		{"go", "go.mod", goEnv.get("GOTMPDIR"), ""},
		{"golangci-lint", "", "", filepath.Join(cache, "golangci-lint")},
		{"cargo", "Cargo.toml", "", filepath.Join(cargo, "registry")},
		{"cargo", "Cargo.toml", e.get("CARGO_TARGET_DIR"), ""},
		{"npm", "package.json", cmp.Or(e.get("npm_config_cache"), e.get("NPM_CONFIG_CACHE")), filepath.Join(home, ".npm")},
		{"yarn", "yarn.lock", e.get("YARN_CACHE_FOLDER"), filepath.Join(cache, "yarn")},
		{"deno", "deno.json", e.get("DENO_DIR"), filepath.Join(cache, "deno")},
		{"pip", "", e.get("PIP_CACHE_DIR"), filepath.Join(cache, "pip")},
		{"uv", "uv.lock", e.get("UV_CACHE_DIR"), filepath.Join(xdg, "uv")},
		{"mvn", "pom.xml", "", filepath.Join(home, ".m2", "repository")},
		{"ccache", "", e.get("CCACHE_DIR"), filepath.Join(cache, "ccache")},
		{"zig", "build.zig", "", filepath.Join(xdg, "zig")},
	} {
		_, err := proc.LookPath(c.program, home, e)
		if err == nil || c.manifest != "" && exists(filepath.Join(workspace, c.manifest)) {
			dirs = append(dirs, cmp.Or(c.configured, c.standard))
		}
	}
	return dirs
}
