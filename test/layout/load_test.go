package layout

import (
	"bytes"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"dzplan/test/testenv"
)

// A pkg is one of the module's packages, without its tests, type-checked.
type pkg struct {
	*types.Package
	files []*ast.File
	info  *types.Info
}

// fileSet has the positions of all that is loaded.
var fileSet = token.NewFileSet()

func TestMain(m *testing.M) {
	debug.SetGCPercent(400) // most of what loading allocates stays in use
	m.Run()
}

var loadForLinux = sync.OnceValues(func() ([]pkg, error) { return load("linux", "dzplan/...") })

// productPackages returns the module's packages, except test support and tools.
func productPackages(t *testing.T) []pkg {
	t.Helper()
	testenv.DependOnSource(t)
	all, err := loadForLinux()
	require.NoError(t, err)
	return slices.DeleteFunc(slices.Clone(all), func(p pkg) bool { return isSupport(p.Path()) })
}

// load type-checks packages from source, as built for an operating system.
// Compiling for another system would build every dependency again, which takes
// minutes; their declarations are enough to check our own code against.
func load(system string, patterns ...string) ([]pkg, error) {
	args := append([]string{"list", "-deps", "-json=ImportPath,Dir,GoFiles,ImportMap"}, patterns...)
	list := exec.Command("go", args...)
	list.Env = append(list.Environ(), "GOOS="+system, "GOARCH=amd64", "CGO_ENABLED=0")
	var stderr strings.Builder
	list.Stderr = &stderr
	out, err := list.Output()
	if err != nil {
		return nil, fmt.Errorf("go list: %w: %s", err, &stderr)
	}

	var ours []pkg
	checked := map[string]*types.Package{"unsafe": types.Unsafe}
	for listing := json.NewDecoder(bytes.NewReader(out)); listing.More(); { // each follows all that it imports
		s := source{checked: checked}
		if err := listing.Decode(&s); err != nil {
			return nil, err
		}
		if s.ImportPath == "unsafe" || len(s.GoFiles) == 0 {
			continue
		}
		p, err := s.check()
		if err != nil {
			return nil, err
		}
		checked[s.ImportPath] = p.Package
		if under(s.ImportPath, "dzplan") {
			ours = append(ours, p)
		}
	}
	return ours, nil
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

func (s source) check() (p pkg, err error) {
	for _, name := range s.GoFiles {
		file, err := parser.ParseFile(fileSet, filepath.Join(s.Dir, name), nil, parser.SkipObjectResolution)
		if err != nil {
			return p, err
		}
		p.files = append(p.files, file)
	}
	config := types.Config{Importer: s, Sizes: types.SizesFor("gc", "amd64"), IgnoreFuncBodies: true}
	if under(s.ImportPath, "dzplan") {
		config.IgnoreFuncBodies = false
		p.info = &types.Info{Types: map[ast.Expr]types.TypeAndValue{}, Uses: map[*ast.Ident]types.Object{}}
	}
	p.Package, err = config.Check(s.ImportPath, fileSet, p.files, p.info)
	return p, err
}
