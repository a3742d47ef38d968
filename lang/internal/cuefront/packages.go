package cuefront

// Which files make up an imported package, by CUE's rules.

import (
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strings"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/parser"
	"cuelang.org/go/cue/token"

	"dzplan/internal/ruleid"
	"dzplan/lang/diag"
)

// inside returns the directory of the module that an import path stands for.
func (m *module) inside(path string) (dir string, ok bool) {
	rest, ok := strings.CutPrefix(path+"/", m.path+"/")
	return filepath.Join(m.root, filepath.FromSlash(rest)), ok && m.path != ""
}

func wellFormed(path ast.ImportPath) bool {
	return fs.ValidPath(path.Path) && !strings.Contains(path.Path, `\`)
}

func (l *loader) packageFiles(path ast.ImportPath, at diag.Range) (files []*ast.File) {
	if l.module == nil || !wellFormed(path) {
		return nil
	}
	dir, own := l.module.inside(path.Path)
	if !own {
		for _, subdir := range []string{"gen", "pkg", "usr"} {
			vendored := filepath.Join(l.module.root, "cue.mod", subdir, filepath.FromSlash(path.Path))
			files = append(files, l.filesIn(vendored, path.Qualifier, at)...)
		}
		return files
	}
	// A package includes the files with its name in the directories above its own.
	files = l.filesIn(dir, path.Qualifier, at)
	for len(files) > 0 && dir != l.module.root {
		dir = filepath.Dir(dir)
		files = append(files, l.filesIn(dir, path.Qualifier, at)...)
	}
	return files
}

func (l *loader) filesIn(dir, pkg string, at diag.Range) (files []*ast.File) {
	entries, _ := os.ReadDir(dir) // the caller reports a package without files
	for _, entry := range entries {
		name := entry.Name()
		if entry.IsDir() || filepath.Ext(name) != ".cue" || name[0] == '.' || name[0] == '_' ||
			strings.HasSuffix(name, "_test.cue") || strings.HasSuffix(name, "_tool.cue") {
			continue
		}
		path := filepath.Join(dir, name)
		data, err := l.src.ReadFile(path)
		if err != nil {
			l.report(diag.Errorf(ruleid.UnknownReference, at, "cannot read %q: %v", l.nameOf(path), err).
				WithFix("make it readable, or move it out of the package's way"))
			continue
		}
		// Ignore the errors in a file of another package.
		head, err := parser.ParseFile(name, data, parser.PackageClauseOnly)
		if err == nil && head.PackageName() != pkg {
			continue
		}
		if file := l.parseData(path, data); file != nil && file.PackageName() == pkg && included(file) {
			files = append(files, file)
		}
	}
	return files
}

func (l *loader) importAdvice(path ast.ImportPath) string {
	switch {
	case !wellFormed(path):
		return "write the module's path and then the package's directory in it; CUE has no relative imports"
	case l.module == nil:
		return "imports need a module: run `cue mod init`, or write cue.mod/module.cue, in this directory or one above"
	}
	if dir, own := l.module.inside(path.Path); own {
		return fmt.Sprintf("no .cue file in %s starts with `package %s`", l.nameOf(dir), path.Qualifier)
	}
	return fmt.Sprintf("it is outside the module %q, and dzplan downloads nothing: copy it to %s",
		l.module.path, l.nameOf(filepath.Join(l.module.root, "cue.mod", "pkg", path.Path)))
}

func fileAttributes(file *ast.File) iter.Seq2[string, *ast.Attribute] {
	return func(yield func(string, *ast.Attribute) bool) {
		for _, decl := range file.Decls {
			if a, ok := decl.(*ast.Attribute); ok {
				if name, _ := a.Split(); !yield(name, a) {
					return
				}
			}
		}
	}
}

// included applies a file's @ignore() and @if(...), with no tags set.
func included(file *ast.File) bool {
	for name, a := range fileAttributes(file) {
		if _, condition := a.Split(); name == "ignore" || name == "if" && !trueWithoutTags(condition) {
			return false
		}
	}
	return true
}

func trueWithoutTags(condition string) bool {
	if _, diags := prescan(newText("", condition)); diags != nil {
		return false
	}
	e, err := parser.ParseExpr("", condition)
	return err == nil && evalCondition(e)
}

func evalCondition(e ast.Expr) bool {
	switch e := e.(type) {
	case *ast.ParenExpr:
		return evalCondition(e.X)
	case *ast.UnaryExpr:
		return e.Op == token.NOT && !evalCondition(e.X)
	case *ast.BinaryExpr:
		return e.Op == token.LAND && evalCondition(e.X) && evalCondition(e.Y) ||
			e.Op == token.LOR && (evalCondition(e.X) || evalCondition(e.Y))
	}
	return false
}
