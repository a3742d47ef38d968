package layout

import (
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/test/testenv"
)

var listOnce = sync.OnceValues(func() ([]byte, error) {
	const format = `Imports {{.ImportPath}} {{join .Imports " "}}{{"\n"}}Deps {{.ImportPath}} {{join .Deps " "}}`
	return exec.Command("go", "list", "-f", format, "dzplan/...").Output()
})

// listed returns, for each of the module's packages, the field Imports or Deps of `go list`.
func listed(t *testing.T, field string) map[string][]string {
	t.Helper()
	testenv.DependOnSource(t)
	out, err := listOnce()
	require.NoError(t, err)
	packages := map[string][]string{}
	for line := range strings.Lines(string(out)) {
		if words := strings.Fields(line); words[0] == field {
			packages[words[1]] = words[2:]
		}
	}
	require.NotEmpty(t, packages)
	return packages
}

func under(path string, roots ...string) bool {
	return slices.ContainsFunc(roots, func(root string) bool { return path == root || strings.HasPrefix(path, root+"/") })
}

// isSupport reports whether a package is only for tests or for building releases.
// Test support that needs a phase's internal packages is among them, named *test.
func isSupport(pkg string) bool {
	return under(pkg, "dzplan/test", "dzplan/tools") || strings.Contains(pkg, "/internal/") && strings.HasSuffix(pkg, "test")
}

func TestEachPhaseImportsOnlyEarlierOnes(t *testing.T) {
	// Every phase may use these.
	shared := []string{"dzplan/internal", "dzplan/lang/diag", "dzplan/lang/syntax", "dzplan/lang/types", "dzplan/stdlib"}
	allowed := map[string][]string{
		"dzplan/stdlib":      nil,
		"dzplan/lang":        {"dzplan/lang"},
		"dzplan/compiler/ir": nil,
		"dzplan/compiler":    {"dzplan/lang", "dzplan/compiler"},
		"dzplan/lint":        {"dzplan/lang", "dzplan/compiler/ir", "dzplan/lint"},
		"dzplan/runtime":     {"dzplan/compiler/ir", "dzplan/runtime"},
		"dzplan/render":      {"dzplan/compiler/ir", "dzplan/lint", "dzplan/runtime/run", "dzplan/runtime/backend"},
	}
	for pkg, deps := range listed(t, "Deps") {
		for phase, earlier := range allowed {
			for _, dep := range deps {
				if under(pkg, phase) && !isSupport(pkg) && under(dep, "dzplan") {
					assert.True(t, under(dep, slices.Concat(shared, earlier)...), "%s depends on %s", pkg, dep)
				}
			}
		}
	}
}

func TestTheEngineImportsNoIOOrConcurrency(t *testing.T) {
	forbidden := []string{"os", "io", "net", "sync", "context", "syscall", "math/rand", "crypto/rand"}
	imports := listed(t, "Imports")
	for _, pkg := range []string{"engine", "history", "effect"} {
		require.NotEmpty(t, imports["dzplan/runtime/internal/"+pkg])
		for _, imported := range imports["dzplan/runtime/internal/"+pkg] {
			assert.False(t, under(imported, forbidden...), "%s imports %s", pkg, imported)
		}
	}
}

// Each of these would slow the start of every command.
func TestTheProgramsDoNotLinkLargeLibraries(t *testing.T) {
	for program, libraries := range map[string][]string{
		"dzplan/cmd/dzplan":          {"github.com/spf13/viper", "github.com/zricethezav/gitleaks", "go.temporal.io"},
		"dzplan/cmd/dzplan-temporal": {"github.com/spf13/viper", "github.com/zricethezav/gitleaks"},
	} {
		deps := listed(t, "Deps")[program]
		require.Contains(t, deps, "dzplan/internal/secrets")
		for _, library := range libraries {
			linked := slices.ContainsFunc(deps, func(dep string) bool { return under(dep, library) })
			assert.False(t, linked, "%s links %s; `go mod why` shows what imports it", program, library)
		}
	}
}

// topLevel returns the top-level directory of one of our packages.
func topLevel(importPath string) string { return strings.Split(importPath, "/")[1] }

func TestTopLevelDirectoriesImportInOneDirection(t *testing.T) {
	type edge struct{ from, to string }
	examples := map[edge]string{}
	for _, p := range productPackages(t) {
		for _, imported := range p.Imports() {
			if under(imported.Path(), "dzplan") {
				examples[edge{topLevel(p.Path()), topLevel(imported.Path())}] = p.Path() + " imports " + imported.Path()
			}
		}
	}
	require.NotEmpty(t, examples)
	for e, example := range examples {
		if reverse, ok := examples[edge{e.to, e.from}]; ok && e.from < e.to {
			t.Errorf("%s/ and %s/ import each other: %s, and %s", e.from, e.to, example, reverse)
		}
	}
}

func TestInternalImportsOnlyItself(t *testing.T) {
	for importer, imports := range listed(t, "Imports") {
		for _, imported := range imports {
			if under(importer, "dzplan/internal") && under(imported, "dzplan") && !under(imported, "dzplan/internal") {
				t.Errorf("%s imports %s; move it out of internal/, or move what it needs in", importer, imported)
			}
		}
	}
}

func TestOnlyLangAndOneCommandPackageImportLoopPlan(t *testing.T) {
	const loopPlan = "dzplan/internal/loopplan"
	var importers []string
	for importer, imports := range listed(t, "Imports") {
		if !under(importer, loopPlan) && slices.ContainsFunc(imports, func(p string) bool { return under(p, loopPlan) }) {
			importers = append(importers, importer)
		}
	}
	assert.ElementsMatch(t, []string{"dzplan/lang", "dzplan/cmd/internal/dzcompat"}, importers,
		"the rest of the code must reach loop-plan/1 through these two packages")
}
