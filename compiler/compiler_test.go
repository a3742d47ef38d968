package compiler_test

import (
	"encoding/json"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/compiler"
	"dzplan/compiler/ir"
	"dzplan/lang/diag"
	"dzplan/test/testenv"
)

// files is a project in memory, whose main plan is main.plan.hcl.
type files map[string]string

func (f files) options() compiler.Options {
	return compiler.Options{ReadFile: func(path string) ([]byte, error) {
		text, ok := f[filepath.ToSlash(path)]
		if !ok {
			return nil, fs.ErrNotExist
		}
		return []byte(text), nil
	}}
}

func (f files) compile() (*ir.Program, diag.List) {
	return compiler.Compile("main.plan.hcl", f.options())
}

func (f files) mustCompile(t testing.TB) *ir.Program {
	t.Helper()
	p, diags := f.compile()
	require.Empty(t, diags)
	return p
}

func plan(body string) files { return files{"main.plan.hcl": "plan \"p\" {}\n" + body} }

func TestIR(t *testing.T) {
	for _, name := range []string{"fix", "kinds"} {
		t.Run(name, func(t *testing.T) {
			p, diags := compiler.Compile(name+".plan.hcl", compiler.Options{Dir: "testdata/ir"})
			require.Empty(t, diags)
			data, err := json.MarshalIndent(p, "", " ")
			require.NoError(t, err)
			testenv.Golden(t, "testdata/ir/"+name+".json", strings.ReplaceAll(string(data), `sub\\`, "sub/")+"\n")

			decoded, err := ir.Decode(data)
			require.NoError(t, err)
			assert.Equal(t, p.Digest, decoded.Sum())
		})
	}
}
