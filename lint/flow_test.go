package lint_test

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/require"

	"dzplan/compiler"
	"dzplan/lang/diag"
	"dzplan/lint"
	"dzplan/test/wanttest"
)

// TestFlowRules covers the rules about order, conditions, writers and cost.
func TestFlowRules(t *testing.T) {
	wanttest.Run(t, "testdata/flow/*.txtar", func(t *testing.T, dir, name string) diag.List {
		program, diags := compiler.Compile(name, compiler.Options{Dir: dir})
		require.NotNil(t, program, diags)
		return append(diags, lint.Check(program, lint.Options{}).Diagnostics...)
	})
}

// An editor lints half-written plans, so every rule must cope with any part missing.
func TestPlansWithALineDamaged(t *testing.T) {
	archive, err := txtar.ParseFile("testdata/flow/ordinary.txtar")
	require.NoError(t, err)
	files := map[string][]byte{}
	options := compiler.Options{Dir: t.TempDir(), ReadFile: func(path string) ([]byte, error) {
		if text, ok := files[filepath.Base(path)]; ok {
			return text, nil
		}
		return nil, fs.ErrNotExist
	}}
	for _, f := range archive.Files {
		files[filepath.Base(f.Name)] = f.Data
	}
	for _, f := range archive.Files {
		name, lines := filepath.Base(f.Name), strings.Split(string(f.Data), "\n")
		for i, line := range lines {
			attr, _, ok := strings.Cut(line, " = ")
			if !ok {
				continue
			}
			for _, damaged := range []string{"", attr + " = null", attr + " = nonsense()"} {
				files[name] = []byte(strings.Join(slices.Concat(lines[:i], []string{damaged}, lines[i+1:]), "\n"))
				if program, _ := compiler.Compile(name, options); program != nil {
					require.NotPanics(t, func() { lint.Check(program, lint.Options{}) }, "%s:%d as %q", name, i+1, damaged)
				}
			}
		}
		files[name] = f.Data
	}
}
