package initcmd

import (
	"encoding/json"
	"errors"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// tests are how a project is tested.
type tests struct {
	Argv     []string
	Carry    []string // ignored files that the command needs
	Fallback bool     // none was found
}

// A directory is the top of a project.
type directory struct{ fs.FS }

func (f directory) has(patterns ...string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		found, _ := fs.Glob(f.FS, pattern) // the patterns are well formed
		return len(found) > 0
	})
}

// hasLine reports whether one of the files has a line that starts as pattern does.
func (f directory) hasLine(pattern string, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		return regexp.MustCompile(`(?m)^` + pattern).MatchString(f.text(name))
	})
}

func (f directory) text(name string) string {
	text, _ := fs.ReadFile(f.FS, name) // what cannot be read says nothing
	return strings.TrimPrefix(string(text), "\uFEFF")
}

// findTests prefers what the project's authors chose to write down, a make
// target, to what its language implies.
func findTests(root fs.FS) tests {
	f, makefiles := directory{root}, []string{"GNUmakefile", "Makefile", "makefile"}
	t := tests{Argv: []string{"git", "diff", "--check"}, Fallback: true}
	if f.has("package.json") {
		t.Carry = []string{"node_modules/**"}
	}
	node := f.nodeTests()
	python := f.has("pytest.ini", "conftest.py", "pyproject.toml", "setup.py", "tox.ini", "test_*.py", "tests/test_*.py")
	gradle := f.has("build.gradle*", "settings.gradle*")
	for _, known := range []struct {
		found   bool
		command string
	}{
		{f.hasLine(`test\s*:([^=]|$)`, makefiles...), "make test"},
		{f.hasLine(`test( [^:\n]*)?:([^=]|$)`, "justfile", "Justfile"), "just test"},
		{f.has("go.mod"), "go test ./..."},
		{f.has("Cargo.toml"), "cargo test"},
		{node != "", node},
		{f.has("deno.json", "deno.jsonc"), "deno test"},
		{python && f.has("uv.lock"), "uv run pytest"},
		{python && f.has("poetry.lock"), "poetry run pytest"},
		{python, "python3 -m pytest"},
		{f.has("pom.xml") && f.has("mvnw"), "./mvnw -B test"},
		{f.has("pom.xml"), "mvn -B test"},
		{gradle && f.has("gradlew"), "./gradlew test"},
		{gradle, "gradle test"},
		{f.has("*.sln", "*.slnx", "*.csproj", "*.fsproj"), "dotnet test"},
		{f.has("mix.exs"), "mix test"},
		{f.has("Package.swift"), "swift test"},
		{f.has("Gemfile") && f.has("spec"), "bundle exec rspec"},
		{f.has("Gemfile") && f.has("Rakefile"), "bundle exec rake test"},
		{f.hasLine(`check\s*:([^=]|$)`, makefiles...), "make check"},
	} {
		if known.found {
			t.Argv, t.Fallback = strings.Fields(known.command), false
			break
		}
	}
	return t
}

// nodeTests returns the command that runs package.json's test script, or "".
func (f directory) nodeTests() string {
	var manifest struct {
		PackageManager string
		Scripts        struct{ Test string }
	}
	_ = json.Unmarshal([]byte(f.text("package.json")), &manifest) // what cannot be read has no script
	manager, _, _ := strings.Cut(manifest.PackageManager, "@")
	switch script := manifest.Scripts.Test; {
	case script == "" || strings.Contains(script, "no test specified"): // as `npm init` leaves it
		return ""
	case manager == "pnpm" || f.has("pnpm-lock.yaml"):
		return "pnpm test"
	case manager == "yarn" || f.has("yarn.lock"):
		return "yarn test"
	case manager == "bun" || f.has("bun.lock", "bun.lockb"):
		return "bun run test"
	}
	return "npm test"
}

// parseCommand reads a JSON list of arguments, or a line for a shell. A line
// that is only words needs no shell.
func parseCommand(text string) (argv []string, _ error) {
	if json.Unmarshal([]byte(text), &argv) != nil || argv == nil {
		if argv = strings.Fields(text); strings.ContainsAny(text, "|&;<>()$`\\\"'*?[#~\n") || len(argv) > 0 && strings.Contains(argv[0], "=") {
			argv = []string{"sh", "-c", text}
		}
	}
	if len(argv) == 0 || argv[0] == "" {
		return nil, errors.New("the command is empty")
	}
	if strings.ContainsFunc(strings.Join(argv, ""), func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }) {
		return nil, errors.New("the command holds a control character")
	}
	return argv, nil
}
