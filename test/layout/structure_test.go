package layout

import (
	"go/ast"
	"go/constant"
	"go/types"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"dzplan/internal/kind"
)

// inspect calls visit for each node of the product's code, with the name of the
// node's file within the module. It descends into a node if visit returns true.
func inspect(t *testing.T, visit func(p pkg, file string, node ast.Node) bool) {
	for _, p := range productPackages(t) {
		for _, file := range p.files {
			base := filepath.Base(fileSet.File(file.Pos()).Name())
			name := path.Join(strings.TrimPrefix(p.Path(), "dzplan/"), base)
			ast.Inspect(file, func(node ast.Node) bool { return node != nil && visit(p, name, node) })
		}
	}
}

func line(node ast.Node) int { return fileSet.Position(node.Pos()).Line }

// lookUpType finds one of our types, so that a rename cannot leave a test checking nothing.
func lookUpType(t *testing.T, pkgPath, name string) types.Type {
	packages := productPackages(t)
	i := slices.IndexFunc(packages, func(p pkg) bool { return p.Path() == pkgPath })
	require.GreaterOrEqual(t, i, 0, "there is no package %s", pkgPath)
	object := packages[i].Scope().Lookup(name)
	require.NotNil(t, object, "%s has no %s", pkgPath, name)
	return object.Type()
}

func TestOnlyTheTablesNameAStageKind(t *testing.T) {
	kindType := lookUpType(t, "dzplan/internal/kind", "Name")
	tables := []string{"internal/kind", "stdlib/kinds.go", "runtime/internal/engine/kinds.go"}
	inspect(t, func(p pkg, file string, node ast.Node) bool {
		expr, ok := node.(ast.Expr)
		if !ok {
			return !under(file, tables...)
		}
		// This also finds a string literal that is used as a kind.
		known := p.info.Types[expr]
		if known.Value == nil || !types.Identical(known.Type, kindType) {
			return true
		}
		name := constant.StringVal(known.Value)
		if kind.Lookup(kind.Name(name)) == nil {
			return true // a view's "round" and "item" have the type, but are not stages
		}
		if file == "runtime/internal/engine/kind_"+name+".go" {
			return true // the kind's own entry in the engine's table
		}
		if file == "runtime/plantest/stub.go" && name == string(kind.Exec) {
			return true // it builds a stage to replace a stubbed plan, and asks nothing about kinds
		}
		t.Errorf("%s:%d names the stage kind %s; ask kind.Of for a trait instead", file, line(node), known.Value)
		return false
	})
}

func TestNoAttributeIsLookedUpByAStringLiteral(t *testing.T) {
	stageType := lookUpType(t, "dzplan/compiler/ir", "Stage")
	var lookups []types.Object
	for _, name := range []string{"Attrs", "Flag", "Text"} {
		member, _, _ := types.LookupFieldOrMethod(stageType, true, nil, name)
		require.NotNil(t, member, name)
		lookups = append(lookups, member)
	}
	inspect(t, func(p pkg, file string, node ast.Node) bool {
		var lookup, key ast.Expr
		switch node := node.(type) {
		case *ast.IndexExpr:
			lookup, key = node.X, node.Index
		case *ast.CallExpr:
			if len(node.Args) == 1 {
				lookup, key = node.Fun, node.Args[0]
			}
		}
		selector, isSelector := lookup.(*ast.SelectorExpr)
		literal, isLiteral := key.(*ast.BasicLit)
		if isSelector && isLiteral && slices.Contains(lookups, p.info.Uses[selector.Sel]) {
			t.Errorf("%s:%d looks up the attribute %s by a literal; use a kind.Attr constant", file, line(node), literal.Value)
		}
		return true
	})
}

// Comments may use a vendor as an example.
func TestTheEngineNamesNoVendor(t *testing.T) {
	lookUpType(t, "dzplan/runtime/internal/engine", "Engine")
	vendor := regexp.MustCompile(`(?i)claude|codex|gemini|anthropic|openai|google|opus|sonnet|haiku|gpt`)
	inspect(t, func(_ pkg, file string, node ast.Node) bool {
		var text string
		switch node := node.(type) {
		case *ast.Ident:
			text = node.Name
		case *ast.BasicLit:
			text = node.Value
		}
		if name := vendor.FindString(text); name != "" {
			t.Errorf("%s:%d names %s; put what is special about it in internal/vendors", file, line(node), name)
		}
		return under(file, "runtime/internal/engine")
	})
}
