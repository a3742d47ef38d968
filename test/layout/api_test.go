package layout

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"dzplan/test/testenv"
)

// What is exported is promised for ever, so a change to api.txt must be meant:
// add to it sparingly, and never take from it.
func TestExportedAPI(t *testing.T) {
	var lines []string
	for pkg, files := range listed(t, "GoFiles") {
		if strings.Contains(pkg, "/internal") || under(pkg, "dzplan/test") {
			continue
		}
		for _, name := range files {
			file, err := parser.ParseFile(token.NewFileSet(), filepath.Join("../..", strings.TrimPrefix(pkg, "dzplan"), name), nil, parser.SkipObjectResolution)
			require.NoError(t, err)
			if file.Name.Name == "main" || !ast.FileExports(file) {
				continue
			}
			for _, decl := range file.Decls {
				for _, line := range exported(decl) {
					lines = append(lines, pkg+": "+line)
				}
			}
		}
	}
	slices.Sort(lines)
	testenv.Golden(t, "api.txt", strings.Join(lines, "\n")+"\n")
}

// exported describes a declaration from which all that is unexported was cut.
func exported(decl ast.Decl) (lines []string) {
	switch decl := decl.(type) {
	case *ast.FuncDecl:
		name := decl.Name.Name
		if decl.Recv != nil {
			receiver := strings.TrimPrefix(types.ExprString(decl.Recv.List[0].Type), "*")
			if !token.IsExported(receiver) {
				return nil
			}
			name = receiver + "." + name
		}
		return []string{"func " + name + strings.TrimPrefix(types.ExprString(decl.Type), "func")}
	case *ast.GenDecl:
		for _, spec := range decl.Specs {
			switch spec := spec.(type) {
			case *ast.ValueSpec:
				for _, name := range spec.Names {
					lines = append(lines, decl.Tok.String()+" "+name.Name)
				}
			case *ast.TypeSpec:
				lines = append(lines, "type "+spec.Name.Name+" "+types.ExprString(spec.Type))
			}
		}
	}
	return lines
}
