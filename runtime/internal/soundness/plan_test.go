package soundness

import (
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"dzplan/compiler"
	"dzplan/compiler/ir"
	"dzplan/lang/diag"
	"dzplan/lint"
)

// A block is a stage or any other block of a generated plan. Names are unique
// across the plan's files. A call's body is the file that it calls.
type block struct {
	kind, name string
	attrs      map[string]string // as HCL
	body       []*block
}

func (b *block) String() string { return b.kind + "." + b.name }

func (b *block) clone() *block {
	c := &block{kind: b.kind, name: b.name, attrs: maps.Clone(b.attrs)}
	for _, inner := range b.body {
		c.body = append(c.body, inner.clone())
	}
	return c
}

// walk visits every block below b, with its parent.
func (b *block) walk(visit func(parent, b *block)) {
	for _, inner := range slices.Clone(b.body) {
		visit(b, inner)
		inner.walk(visit)
	}
}

// remove takes a block out of the plan. What came after it now comes after its
// predecessors, and any other attribute that reads it is dropped.
func (b *block) remove(parent, gone *block) {
	parent.body = slices.DeleteFunc(parent.body, func(other *block) bool { return other == gone })
	predecessors := slices.Concat(references(gone.attrs["after"]), references(gone.attrs["wait_for"]))
	b.walk(func(_, other *block) {
		for name, value := range other.attrs {
			switch {
			case !strings.Contains(value, gone.String()):
			case name == "after" || name == "wait_for":
				kept := slices.DeleteFunc(references(value), func(ref string) bool { return ref == gone.String() })
				other.attrs[name] = list(slices.Concat(kept, predecessors)...)
			case strings.Contains(value, gone.String()+".ok") && (name == "result" || name == "value"):
				other.attrs[name] = strings.ReplaceAll(value, gone.String()+".ok", "true")
			default:
				delete(other.attrs, name)
			}
		}
	})
}

func list(items ...string) string { return "[" + strings.Join(items, ", ") + "]" }

func references(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return strings.ContainsRune("[], ", r) })
}

// projectBlock is the kind of the block whose body is the project file.
const projectBlock = "project"

// files returns a plan as HCL, by file name.
func (b *block) files() map[string]string {
	files := map[string]string{}
	b.writeFile(files, "main")
	return files
}

func (b *block) writeFile(files map[string]string, name string) {
	var text strings.Builder
	fmt.Fprintf(&text, "plan %q {}\n", name)
	b.writeBody(files, &text, "")
	files[name+".plan.hcl"] = text.String()
}

func (b *block) writeBody(files map[string]string, text *strings.Builder, indent string) {
	for _, inner := range b.body {
		if inner.kind == projectBlock {
			var project strings.Builder
			inner.writeBody(files, &project, "")
			files["dzplan.hcl"] = project.String()
			continue
		}
		if inner.kind == "locals" || inner.kind == "budget" {
			fmt.Fprintf(text, "%s%s {\n", indent, inner.kind)
		} else {
			fmt.Fprintf(text, "%s%s %q {\n", indent, inner.kind, inner.name)
		}
		for _, name := range slices.Sorted(maps.Keys(inner.attrs)) {
			fmt.Fprintf(text, "%s  %s = %s\n", indent, name, inner.attrs[name])
		}
		if inner.kind == "call" {
			inner.writeFile(files, inner.name)
		} else {
			inner.writeBody(files, text, indent+"  ")
		}
		fmt.Fprintf(text, "%s}\n", indent)
	}
}

// source returns all of a plan's files that have any blocks, as a txtar archive.
func (b *block) source() string {
	var text strings.Builder
	files := b.files()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if strings.Contains(files[name], "{\n") {
			fmt.Fprintf(&text, "-- %s --\n%s", name, files[name])
		}
	}
	return text.String()
}

// A plan is compiled and linted once, and run many times.
type plan struct {
	root      *block
	byName    map[string]*block
	program   *ir.Program
	accepted  bool     // by lint
	refusedBy []string // lint's rules
	maxCalls  *int64

	edited map[int]*plan // for --replan; nil if the edit does not compile
}

func compile(root *block) (*plan, error) {
	files := root.files()
	readFile := func(path string) ([]byte, error) {
		if text, ok := files[filepath.Base(path)]; ok {
			return []byte(text), nil
		}
		return nil, fs.ErrNotExist
	}
	program, diags := compiler.Compile("main.plan.hcl", compiler.Options{Dir: "/plans", Project: "/plans", ReadFile: readFile})
	if diags.Has(diag.Error) {
		return nil, fmt.Errorf("%v", diags)
	}
	report := lint.Check(program, lint.Options{})
	p := &plan{
		root: root, byName: map[string]*block{}, program: program, edited: map[int]*plan{},
		accepted: !report.Diagnostics.Has(diag.Error), maxCalls: report.Cost.Calls.Max,
	}
	for _, d := range report.Diagnostics {
		if d.Severity == diag.Error && !slices.Contains(p.refusedBy, d.Rule) {
			p.refusedBy = append(p.refusedBy, d.Rule)
		}
	}
	root.walk(func(_, b *block) { p.byName[b.name] = b })
	return p, nil
}

// editsPerPlan is how many edited versions of a plan its runs choose from.
const editsPerPlan = 2

// edit returns the plan as a person might have changed it between invocations.
func (p *plan) edit(n int) *plan {
	if _, done := p.edited[n]; !done {
		p.edited[n], _ = compile(editedCopy(p.root, n))
	}
	if p.edited[n] == nil {
		return p
	}
	return p.edited[n]
}

// editedCopy changes one stage. The choice depends on names alone, so it stays the same while the plan shrinks.
func editedCopy(original *block, n int) *block {
	root := original.clone()
	var parent, chosen *block
	var best uint64
	root.walk(func(p, b *block) {
		score := newRandom(uint64(n), b.name).Uint64()
		if slices.Contains([]string{"agent", "review", "check", "exec", "workspace"}, b.kind) && score > best {
			parent, chosen, best = p, b, score
		}
	})
	switch {
	case chosen == nil:
	case best%3 == 0:
		root.remove(parent, chosen)
	case best%3 == 1 && chosen.kind == "review":
		chosen.attrs["since"] = `"HEAD"`
	case best%3 == 1 && chosen.kind == "agent":
		chosen.attrs["prompt"] = `"Try another way."`
	default:
		old := chosen.name
		chosen.name = "renamed_" + old
		root.walk(func(_, b *block) {
			for name, value := range b.attrs {
				b.attrs[name] = strings.ReplaceAll(value, chosen.kind+"."+old, chosen.String())
			}
		})
	}
	return root
}
