package initcmd

import (
	"encoding/json"
	"errors"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"dzplan/internal/types"
	planvalues "dzplan/internal/values"
)

// tests are how a project is tested.
type tests struct {
	Argv     []string
	Carry    []string // ignored files that the command needs
	Fallback bool     // none was found
}

// A directory is the top of a project.
type directory struct{ fs.FS }

func (dir directory) has(patterns ...string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		found, _ := fs.Glob(dir.FS, pattern) // the patterns are well formed
		return len(found) > 0
	})
}

// hasLine reports whether one of the files has a line that starts as pattern does.
func (dir directory) hasLine(pattern string, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		return regexp.MustCompile(`(?m)^` + pattern).MatchString(dir.text(name))
	})
}

func (dir directory) text(name string) string {
	text, _ := fs.ReadFile(dir.FS, name) // an unreadable file counts as empty
	return strings.TrimPrefix(string(text), "\uFEFF")
}

// findTests guesses the test command. It prefers a make or just target to the
// usual command of the project's language.
func findTests(root fs.FS) tests {
	dir := directory{root}
	makefiles := []string{"GNUmakefile", "Makefile", "makefile"}
	t := tests{Argv: []string{"git", "diff", "--check"}, Fallback: true}
	if dir.has("package.json") {
		t.Carry = []string{"node_modules/**"}
	}
	node := dir.nodeTests()
	python := dir.has("pytest.ini", "conftest.py", "pyproject.toml", "setup.py", "tox.ini", "test_*.py", "tests/test_*.py")
	gradle := dir.has("build.gradle*", "settings.gradle*")
	for _, known := range []struct {
		found   bool
		command string
	}{
		{dir.hasLine(`test\s*:([^=]|$)`, makefiles...), "make test"},
		{dir.hasLine(`test( [^:\n]*)?:([^=]|$)`, "justfile", "Justfile"), "just test"},
		{dir.has("go.mod"), "go test ./..."},
		{dir.has("Cargo.toml"), "cargo test"},
		{node != "", node},
		{dir.has("deno.json", "deno.jsonc"), "deno test"},
		{python && dir.has("uv.lock"), "uv run pytest"},
		{python && dir.has("poetry.lock"), "poetry run pytest"},
		{python, "python3 -m pytest"},
		{dir.has("pom.xml") && dir.has("mvnw"), "./mvnw -B test"},
		{dir.has("pom.xml"), "mvn -B test"},
		{gradle && dir.has("gradlew"), "./gradlew test"},
		{gradle, "gradle test"},
		{dir.has("*.sln", "*.slnx", "*.csproj", "*.fsproj"), "dotnet test"},
		{dir.has("mix.exs"), "mix test"},
		{dir.has("Package.swift"), "swift test"},
		{dir.has("Gemfile") && dir.has("spec"), "bundle exec rspec"},
		{dir.has("Gemfile") && dir.has("Rakefile"), "bundle exec rake test"},
		{dir.hasLine(`check\s*:([^=]|$)`, makefiles...), "make check"},
	} {
		if known.found {
			t.Argv = strings.Fields(known.command)
			t.Fallback = false
			break
		}
	}
	return t
}

// nodeTests returns the command that runs package.json's test script, or "".
func (dir directory) nodeTests() string {
	var manifest struct {
		PackageManager string
		Scripts        struct{ Test string }
	}
	_ = json.Unmarshal([]byte(dir.text("package.json")), &manifest) // what cannot be read has no script
	manager, _, _ := strings.Cut(manifest.PackageManager, "@")
	switch script := manifest.Scripts.Test; {
	case script == "" || strings.Contains(script, "no test specified"): // as `npm init` leaves it
		return ""
	case manager == "pnpm" || dir.has("pnpm-lock.yaml"):
		return "pnpm test"
	case manager == "yarn" || dir.has("yarn.lock"):
		return "yarn test"
	case manager == "bun" || dir.has("bun.lock", "bun.lockb"):
		return "bun run test"
	}
	return "npm test"
}

// parseCommand reads a JSON list of arguments, or a line for a shell. A line
// that is only words needs no shell.
func parseCommand(text string) ([]string, error) {
	command, err := planvalues.ParseArg(types.Command, text)
	if err != nil {
		return nil, err
	}
	var argv []string
	for _, word := range command.AsValueSlice() {
		argv = append(argv, word.AsString())
	}
	if len(argv) == 0 || argv[0] == "" {
		return nil, errors.New("the command is empty")
	}
	isControl := func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }
	if strings.ContainsFunc(strings.Join(argv, ""), isControl) {
		return nil, errors.New("the command holds a control character")
	}
	return argv, nil
}
