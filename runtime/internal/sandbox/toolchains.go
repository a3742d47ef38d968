package sandbox

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"dzplan/runtime/internal/fsutil"
)

const (
	// toolchainVariables name files and directories that programs load.
	toolchainVariables = `GOROOT GOENV JAVA_HOME JDK_HOME MAVEN_HOME GRADLE_HOME ANDROID_HOME DOTNET_ROOT RUSTUP_HOME
		VIRTUAL_ENV CONDA_PREFIX PYENV_ROOT PYTHONHOME PYTHONPATH NODE_PATH VOLTA_HOME COREPACK_HOME PLAYWRIGHT_BROWSERS_PATH
		GEM_PATH RUBYLIB PERL5LIB LD_LIBRARY_PATH LIBRARY_PATH CPATH PKG_CONFIG_PATH ASDF_DATA_DIR MISE_DATA_DIR GIT_CONFIG_GLOBAL
		SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE GIT_SSL_CAINFO`

	// These are toolchains and their settings. Files that usually hold a token, such as .npmrc, are not listed.
	inHome   = `.rustup .volta .tool-versions .gitconfig .gitignore .gitignore_global`
	inConfig = `go/env git/config git/ignore git/attributes mise/config.toml`
	inData   = `mise/installs uv/python`
	inCache  = `ms-playwright node/corepack`

	// toolchainMarks are found beside the bin directory of a toolchain, and not of a user's scripts.
	toolchainMarks = `pyvenv.cfg conda-meta pkg/tool include/node lib/modules lib/rustlib Cellar`
)

// toolchains returns the directories of PATH, the programs that they link to, and what those need.
func toolchains(e env, untrusted []string) []string {
	home := e.get("HOME")
	var paths []string
	for name := range strings.FieldsSeq(toolchainVariables) {
		paths = append(paths, filepath.SplitList(e.get(name))...)
	}
	for _, group := range []struct{ dir, names string }{
		{home, inHome},
		{cmp.Or(e.get("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), inConfig},
		{cmp.Or(e.get("XDG_DATA_HOME"), filepath.Join(home, ".local", "share")), inData},
		{cmp.Or(e.get("XDG_CACHE_HOME"), filepath.Join(home, ".cache")), inCache},
		{cmp.Or(e.get("CARGO_HOME"), filepath.Join(home, ".cargo")), "config.toml config"},
	} {
		for name := range strings.FieldsSeq(group.names) {
			paths = append(paths, filepath.Join(group.dir, name))
		}
	}
	for _, dir := range searchPath(e) {
		paths = append(paths, programsIn(dir, untrusted)...)
	}
	return absolute(paths)
}

// scanned has what programsIn found, by directory and time of last change. Reading the links takes milliseconds.
var scanned sync.Map

func programsIn(dir string, untrusted []string) []string {
	resolved, _, err := resolve(dir, untrusted)
	if err != nil {
		return nil
	}
	info, err := os.Stat(resolved)
	if err != nil {
		return nil
	}
	if slices.ContainsFunc(untrusted, func(top string) bool { return within(resolved, top) }) {
		return append(installation(filepath.Join(resolved, "program")), dir)
	}
	key := fmt.Sprint(dir, "\x00", resolved, "\x00", info.ModTime().UnixNano())
	if paths, ok := scanned.Load(key); ok {
		return paths.([]string)
	}
	paths := append(installation(filepath.Join(resolved, "program")), dir)
	if !inSystem(resolved) || strings.HasPrefix(resolved, "/usr/local/") { // a distribution's links stay in the system
		paths = append(paths, linkedPrograms(resolved, 1)...)
	}
	scanned.Store(key, paths)
	return paths
}

func inSystem(path string) bool {
	return slices.ContainsFunc(systemDirs, func(dir string) bool { return within(path, dir) })
}

// linkedPrograms returns the links in a directory that lead to programs elsewhere, and those programs'
// installations. With depth it also follows the links of a Python environment to its interpreter.
func linkedPrograms(dir string, depth int) (paths []string) {
	entries, _ := os.ReadDir(dir) // what cannot be listed has no programs
	for _, entry := range entries {
		if entry.Type() != fs.ModeSymlink {
			continue
		}
		path := filepath.Join(dir, entry.Name())
		target, links, err := resolve(path, nil)
		info, statErr := os.Stat(target)
		if err != nil || statErr != nil || !info.Mode().IsRegular() || info.Mode()&0o111 == 0 {
			continue
		}
		leavesSystem := func(k link) bool { return !inSystem(k.path) && filepath.Dir(k.path) != dir }
		if (inSystem(target) || filepath.Dir(target) == dir) && !slices.ContainsFunc(links, leavesSystem) {
			continue
		}
		for _, needed := range append(installation(target), path) {
			if !slices.Contains(paths, needed) {
				paths = append(paths, needed)
			}
		}
		if bin := filepath.Dir(target); depth > 0 && fsutil.TargetExists(filepath.Join(bin, "..", "pyvenv.cfg")) {
			paths = append(paths, linkedPrograms(bin, depth-1)...)
		}
	}
	return paths
}

// installation returns what the program at a real path needs besides itself.
func installation(program string) []string {
	if before, _, ok := strings.Cut(program, "/node_modules/"); ok {
		return []string{before + "/node_modules"}
	}
	bin := filepath.Dir(program)
	prefix := filepath.Dir(bin)
	hasMark := func(mark string) bool { return fsutil.Exists(filepath.Join(prefix, mark)) }
	switch filepath.Base(bin) {
	case "shims": // of a version manager
		return []string{prefix}
	case "bin", "sbin", "libexec":
		if filepath.Base(prefix) != ".local" && slices.ContainsFunc(strings.Fields(toolchainMarks), hasMark) {
			return []string{prefix}
		}
		return []string{filepath.Join(prefix, "lib"), filepath.Join(prefix, "lib64"), filepath.Join(prefix, "libexec")}
	}
	return nil
}
