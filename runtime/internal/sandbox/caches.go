package sandbox

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"dzplan/runtime/internal/fsutil"
	"dzplan/runtime/internal/proc"
)

type env []string

func (e env) get(name string) string { return proc.Getenv(e, name) }

// BuildCaches returns the cache directories of the toolchains that are on PATH or that the workspace uses,
// and makes those that are missing.
// It leaves out directories that also hold programs or settings, such as ~/.cargo and ~/.gradle.
func BuildCaches(project, workspace string, environ []string) []string {
	e := env(environ)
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
		inUse := err == nil || c.manifest != "" && fsutil.Exists(filepath.Join(workspace, c.manifest))
		dir := cmp.Or(c.configured, c.standard)
		if inUse && filepath.IsAbs(dir) && !contains(dir, home) && !contains(dir, project) && os.MkdirAll(dir, 0o777) == nil {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}
