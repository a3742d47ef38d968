package layout

import (
	"bytes"
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Cross-compiling would build every dependency again, which takes minutes.
// Their declarations are enough to check our own code against.
func TestTheProgramsTypeCheckOnOtherSystems(t *testing.T) {
	for _, system := range []string{"darwin", "windows"} {
		t.Run(system, func(t *testing.T) {
			t.Parallel()
			list := exec.CommandContext(t.Context(), "go", "list", "-deps", "-json=ImportPath,Dir,GoFiles,ImportMap", "dzplan/cmd/dzplan", "dzplan/cmd/dzplan-temporal")
			list.Env = append(list.Environ(), "GOOS="+system, "GOARCH=amd64", "CGO_ENABLED=0")
			out, err := list.Output()
			require.NoError(t, err)

			files, checked := token.NewFileSet(), map[string]*types.Package{"unsafe": types.Unsafe}
			for packages := json.NewDecoder(bytes.NewReader(out)); packages.More(); { // each after all that it imports
				p := source{checked: checked}
				require.NoError(t, packages.Decode(&p))
				if p.ImportPath != "unsafe" {
					checked[p.ImportPath] = p.check(t, files)
				}
			}
			assert.NotNil(t, checked["dzplan/cmd/dzplan"].Scope().Lookup("main"))
		})
	}
}

// A source is a package as `go list` describes it.
type source struct {
	ImportPath, Dir string
	GoFiles         []string
	ImportMap       map[string]string

	checked map[string]*types.Package
}

func (s source) Import(path string) (*types.Package, error) {
	if vendored, ok := s.ImportMap[path]; ok {
		path = vendored
	}
	return s.checked[path], nil
}

func (s source) check(t *testing.T, files *token.FileSet) *types.Package {
	var parsed []*ast.File
	for _, name := range s.GoFiles {
		file, err := parser.ParseFile(files, filepath.Join(s.Dir, name), nil, parser.SkipObjectResolution)
		require.NoError(t, err)
		parsed = append(parsed, file)
	}
	config := types.Config{Importer: s, Sizes: types.SizesFor("gc", "amd64"), IgnoreFuncBodies: !under(s.ImportPath, "dzplan")}
	pkg, err := config.Check(s.ImportPath, files, parsed, nil)
	require.NoError(t, err)
	return pkg
}
