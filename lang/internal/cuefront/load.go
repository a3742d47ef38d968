package cuefront

// CUE's own loader may fetch modules from a registry, and reads from disk even if
// an editor has unsaved text. This one looks for packages in the same places, inside
// the module and under its cue.mod, and never uses the network.

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/build"
	"cuelang.org/go/cue/cuecontext"
	"cuelang.org/go/cue/parser"
	"cuelang.org/go/cue/token"

	"dzplan/internal/ruleid"
	"dzplan/lang/diag"
	"dzplan/lang/syntax"
)

type loader struct {
	*sources
	src        syntax.Source
	dir        string // the plan's, absolute
	clean      Cleaner
	module     *module // nil outside one
	context    *build.Context
	packages   map[string]*build.Instance // by import path
	loading    []string                   // the chain of imports that is being loaded
	directives []syntax.Directive
	diags      diag.List
}

// A module is what cue.mod/module.cue declares.
type module struct{ root, path, version string }

func newLoader(src syntax.Source, clean Cleaner) *loader {
	l := &loader{
		sources: &sources{texts: map[string]*text{}, fields: map[ast.Node]*ast.Field{}},
		src:     src, dir: filepath.Dir(src.Path), clean: clean, packages: map[string]*build.Instance{},
	}
	if wd, err := os.Getwd(); err == nil && !filepath.IsAbs(l.dir) {
		if real, err := filepath.EvalSymlinks(wd); err == nil { // since ".." leaves a link's target
			l.dir = filepath.Join(real, l.dir)
		}
	}
	l.context = build.NewContext(build.Loader(func(_ token.Pos, path string) *build.Instance {
		return l.packages[path]
	}))
	l.main = newText(src.Name, string(src.Text))
	l.texts[src.Name] = l.main
	return l
}

func (l *loader) report(d ...diag.Diagnostic) { l.diags = append(l.diags, d...) }

// plan loads the plan's file and all that it imports. As with `cue eval FILE`,
// the other files of its directory are no part of it.
func (l *loader) plan() *build.Instance {
	if l.src.Path != "" && l.src.ReadFile != nil {
		l.findModule()
	}
	file := l.parse(l.main)
	if file == nil {
		return nil
	}
	return l.instance(l.dir, []*ast.File{file})
}

func (l *loader) findModule() {
	for dir := l.dir; ; dir = filepath.Dir(dir) {
		path := filepath.Join(dir, "cue.mod", "module.cue")
		if data, err := l.src.ReadFile(path); err == nil {
			if file := l.parseData(path, data); file != nil {
				declared := cuecontext.New().BuildFile(file)
				m := &module{root: dir}
				m.path, _ = declared.LookupPath(cue.ParsePath("module")).String()
				m.path, _, _ = strings.Cut(m.path, "@")
				m.version, _ = declared.LookupPath(cue.ParsePath("language.version")).String()
				l.module = m
			}
			return
		}
		if dir == filepath.Dir(dir) {
			return
		}
	}
}

// nameOf names a file in the way that the plan's own was named.
func (l *loader) nameOf(path string) string {
	relative, err := filepath.Rel(l.dir, path)
	if err != nil {
		return path
	}
	return filepath.Join(filepath.Dir(l.src.Name), relative)
}

func (l *loader) parseData(path string, data []byte) *ast.File {
	name := l.nameOf(path)
	data, diags := l.clean(name, data)
	l.report(diags...)
	if diags != nil {
		return nil
	}
	l.texts[name] = newText(name, string(data))
	return l.parse(l.texts[name])
}

func (l *loader) parse(t *text) *ast.File {
	directives, diags := prescan(t)
	l.report(diags...)
	if diags != nil {
		return nil
	}
	var options []parser.Option
	if l.module != nil && l.module.version != "" {
		options = append(options, parser.Version(l.module.version))
	}
	file, err := parser.ParseFile(t.name, t.content, options...)
	if err != nil {
		l.report(l.diagnostics(err, syntaxRule)[0]) // after it the parser is guessing
		return nil
	}
	attach(directives, file, t)
	l.directives = append(l.directives, directives...)
	return file
}

func (l *loader) instance(dir string, files []*ast.File) *build.Instance {
	instance := l.context.NewInstance(dir, nil)
	for _, file := range files {
		l.noteFields(file)
		for name, a := range fileAttributes(file) {
			if name == "extern" {
				l.report(diag.Errorf(ruleid.Syntax, l.rangeOf(a, l.main.span(0, 0)), "a plan cannot use @extern").
					WithFix(`to read a file, write "${file(\"name\")}" in place of @embed`))
			}
		}
		l.refuseHugeRanges(file)
		for spec := range file.ImportSpecs() {
			l.load(spec)
		}
		if err := instance.AddSyntax(file); err != nil {
			l.report(l.diagnostics(err, evaluationRule)...)
		}
	}
	return instance
}

// load reads the package that an import names, unless it is one of CUE's own.
func (l *loader) load(spec *ast.ImportSpec) {
	written, _ := strconv.Unquote(spec.Path.Value)
	at := l.rangeOf(spec.Path, l.main.span(0, 0))
	if i := slices.Index(l.loading, written); i >= 0 {
		chain := strings.Join(slices.Concat(l.loading[i:], []string{written}), " -> ")
		l.report(diag.Errorf(ruleid.Cycle, at, "packages import each other in a cycle: %s", chain).
			WithFix("move what they share into a package of its own"))
		return
	}
	path := ast.ParseImportPath(written)
	if host, _, _ := strings.Cut(path.Path, "/"); !strings.Contains(host, ".") || l.packages[written] != nil {
		return
	}
	before := len(l.diags)
	files := l.packageFiles(path, at)
	if len(files) == 0 {
		if len(l.diags) == before {
			l.report(diag.Errorf(ruleid.UnknownReference, at, "cannot find the package %q", written).
				WithFix("%s", l.importAdvice(path)))
		}
		return
	}
	l.loading = append(l.loading, written)
	l.packages[written] = l.instance(filepath.Dir(files[0].Filename), files)
	l.packages[written].ImportPath = written
	l.loading = l.loading[:len(l.loading)-1]
}
