package compiler

import (
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/internal/ruleid"
	"dzplan/internal/spell"
	"dzplan/lang/diag"
	"dzplan/lang/syntax"
	"dzplan/stdlib"
)

// valueRoots returns the words that open a reference to anything but a stage.
func valueRoots() []string { return []string{"input", "local", "state", "round", "each", "run"} }

// stepName returns the name that step i of a path selects, as in .name or ["name"].
func stepName(path hcl.Traversal, i int) (string, bool) {
	if i >= len(path) {
		return "", false
	}
	switch step := path[i].(type) {
	case hcl.TraverseAttr:
		return step.Name, true
	case hcl.TraverseIndex:
		if step.Key.Type() == cty.String && !step.Key.IsNull() {
			return step.Key.AsString(), true
		}
	}
	return "", false
}

// span is the range of a path's first steps.
func span(path hcl.Traversal, steps int) diag.Range {
	at := syntax.Range(path[0].SourceRange())
	at.End = syntax.Range(path[steps-1].SourceRange()).End
	return at
}

// reference resolves the first steps of a path, and says how many it used.
func (r *resolver) reference(path hcl.Traversal) (*ir.Expr, int) {
	root := path.RootName()
	for _, v := range slices.Backward(r.variables) {
		if v.written == root {
			return &ir.Expr{Op: ir.OpVar, Name: v.bound, Range: span(path, 1)}, 1
		}
	}
	if name, _ := stepName(path, 1); root == "path" && !r.template && name != "" {
		return r.pathValue(name, span(path, 2)), 2
	}
	isStage := stdlib.Lookup(stdlib.Kind(root)) != nil
	if !isStage && !slices.Contains(valueRoots(), root) || r.template {
		return r.unknownRoot(path), len(path)
	}
	if r.scope == nil {
		at := span(path, len(path))
		d := diag.Errorf(ruleid.UnknownReference, at, "this value must be a constant, so it cannot read %s", root).
			WithFix("write the value out")
		return r.fail(d), len(path)
	}
	if root == "round" {
		return r.enclosing(ir.OpRound, kind.Repeated, span(path, 1)), 1
	}
	name, ok := stepName(path, 1)
	if !ok {
		d := diag.Errorf(ruleid.UnknownReference, span(path, 1), "%q is not a value by itself", root).
			WithFix("write %s.NAME", root)
		return r.fail(d), len(path)
	}
	if isStage {
		return r.stageValue(path, name)
	}
	return r.named(root, name, span(path, 2)), 2
}

// fail reports an error and returns an OpBad to replace the expression. The parts
// are kept so that lint still sees what they read.
func (u *unit) fail(d diag.Diagnostic, parts ...*ir.Expr) *ir.Expr {
	u.report(d)
	return bad(d.Range, parts...)
}

func bad(at diag.Range, parts ...*ir.Expr) *ir.Expr {
	return &ir.Expr{Op: ir.OpBad, Args: parts, Range: at}
}

func (r *resolver) unknownRoot(path hcl.Traversal) *ir.Expr {
	root := path.RootName()
	at := span(path, 1)
	var known []string
	for _, v := range r.variables {
		known = append(known, v.written)
	}
	d := diag.Errorf(ruleid.UnknownReference, at, "unknown name %q", root)
	switch {
	case r.template:
		return r.fail(d.WithFix("%s",
			hint(root, known, "a template sees only the variables that it is given")))
	case r.scope == nil:
		return r.fail(d.WithFix("if it is text, put it in quotes"))
	case r.stages[root] != nil:
		r.guessStage(r.stages[root], at)
		return r.fail(d.WithFix("did you mean %q?", r.stages[root]))
	case r.inputs[root] != nil:
		return r.fail(d.WithFix("did you mean %q?", "input."+root))
	case r.local(root) != nil:
		return r.fail(d.WithFix("did you mean %q?", "local."+root))
	}
	known = append(known, valueRoots()...)
	for _, def := range stdlib.Kinds() {
		known = append(known, string(def.Kind))
	}
	name, dotted := stepName(path, 1)
	if n := r.stages[name]; n != nil && r.inputs[name] == nil {
		r.guessStage(n, at)
		return r.fail(d.WithFix("did you mean %q?", n))
	}
	if near := intendedKeyword(root, known); near != "" {
		return r.fail(d.WithFix("did you mean %q?", near))
	}
	if dotted {
		return r.fail(d.WithFix("a reference starts with input, local, state, each, run or a stage's kind"))
	}
	return r.fail(d.WithFix("if it is text, put it in quotes; within quotes, $${ stands for a literal ${"))
}

// enclosing resolves a value that the nearest container with such a body provides.
func (r *resolver) enclosing(op ir.Op, body kind.Body, at diag.Range) *ir.Expr {
	if s := r.scope.within(body); s != nil {
		return &ir.Expr{Op: op, Scope: s.name(), Range: at}
	}
	container := kind.Where(func(t kind.Traits) bool { return t.Body == body })[0]
	d := diag.Errorf(ruleid.UnknownReference, at, "%s has a value only in the body of a %s", op, container).
		WithFix("read it from a stage or local inside one")
	return r.fail(d)
}

func (r *resolver) local(name string) *node {
	for s := r.scope; s != nil; s = s.parent {
		if n := s.locals[name]; n != nil {
			return n
		}
	}
	return nil
}

// named resolves root.name for every root that is not a stage's kind.
func (r *resolver) named(root, name string, at diag.Range) *ir.Expr {
	var known []string
	switch root {
	case "input":
		if r.inputs[name] != nil {
			return &ir.Expr{Op: ir.OpInput, Name: name, Range: at}
		}
		known = slices.Collect(maps.Keys(r.inputs))
	case "local":
		if n := r.local(name); n != nil {
			if !r.waitFor(n, at, false) {
				return bad(at)
			}
			return &ir.Expr{Op: ir.OpLocal, Name: name, Scope: n.scope.name(), Range: at}
		}
		known = r.suggestions(func(s *scope) []string { return slices.Collect(maps.Keys(s.locals)) })
		if n := r.local(spell.Closest(name, known)); n != nil {
			r.waitFor(n, at, true)
		}
	case "state":
		for s := r.scope; s != nil; s = s.parent {
			if s.states[name] != nil {
				return &ir.Expr{Op: ir.OpState, Name: name, Scope: s.name(), Range: at}
			}
		}
		if r.scope.within(kind.Repeated) == nil {
			return r.enclosing(ir.OpState, kind.Repeated, at)
		}
		known = r.suggestions(func(s *scope) []string { return slices.Collect(maps.Keys(s.states)) })
	case "each":
		known = []string{"key", "value"}
		if slices.Contains(known, name) {
			return r.enclosing(ir.Op("each."+name), kind.PerItem, at)
		}
	case "run":
		known = []string{"id", "models"}
		if slices.Contains(known, name) {
			return &ir.Expr{Op: ir.Op("run." + name), Range: at}
		}
	}
	if r.dropped[name] {
		return bad(at)
	}
	d := diag.Errorf(ruleid.UnknownReference, at, "there is no %s.%s", root, name).
		WithFix("%s", hint(name, known, "declare it in this block or one around it"))
	return r.fail(d)
}

// stageValue resolves kind.name.field, or kind.name as an object of its fields.
func (r *resolver) stageValue(path hcl.Traversal, name string) (*ir.Expr, int) {
	n := r.stages[name]
	if !r.readsOwnContainer(n, path) {
		var exact bool
		n, exact = r.stage(path.RootName(), name, span(path, 2))
		if !exact {
			return bad(span(path, len(path))), len(path)
		}
	}
	read := func(field string, at diag.Range) *ir.Expr {
		return &ir.Expr{Op: ir.OpStage, Name: name, Field: field, Scope: n.scope.name(), Range: at}
	}
	field, ok := stepName(path, 2)
	if !ok {
		whole := &ir.Expr{Op: ir.OpObject, Range: span(path, 2)}
		for _, field := range n.fields() {
			if kind.IsReadByNameOnly(n.definition().Field(field)) {
				continue
			}
			whole.Args = append(whole.Args, constant(cty.StringVal(field), whole.Range), read(field, whole.Range))
		}
		return whole, 2
	}
	if n.hasField(field) {
		return read(field, span(path, 3)), 3
	}
	d := diag.Errorf(ruleid.UnknownReference, syntax.Range(path[2].SourceRange()), "%s has no field %q", n, field).
		WithRelated(n.at, "it is declared here")
	switch {
	case n.definition().Field(field) == nil:
		d = d.WithFix("%s", spell.Hint(field, n.fields()))
	case kind.RequiredAttr(n.definition().Field(field)) != "":
		d = d.WithFix("set `%s = true` in it", kind.RequiredAttr(n.definition().Field(field)))
	case field == kind.FieldResult:
		d = d.WithFix("give it a `result` attribute")
	case n.traits().CallsModel:
		d = d.WithFix("declare its type with `output = ...`, or read %s.text", n)
	default:
		d = d.WithFix("declare its type with `output = ...`, or read %s.stdout", n)
	}
	r.report(d)
	return bad(span(path, len(path)), read(kind.FieldOK, span(path, 2))), len(path)
}

// readsOwnContainer reports whether path, inside the container n, names a field that n
// has before its body runs. Such a reference waits for nothing.
func (r *resolver) readsOwnContainer(n *node, path hcl.Traversal) bool {
	name, named := stepName(path, 2)
	if n == nil || !named || n.stage.spec.Type != path.RootName() {
		return false
	}
	if field := n.definition().Field(name); field == nil || !kind.IsReadableInBody(field) {
		return false
	}
	for s := r.scope; s != nil; s = s.parent {
		if s.owner == n {
			return true
		}
	}
	return false
}

// hasField reports whether a stage has a field. An `output` or `result` takes its
// type from the attribute of the same name, so it exists only if that is set.
func (n *node) hasField(name string) bool {
	f := n.definition().Field(name)
	if f == nil {
		return false
	}
	if required := kind.RequiredAttr(f); required != "" {
		return n.stage.attr(required) != nil
	}
	needsAttr := f.Type == nil && (name == kind.FieldOutput || name == kind.FieldResult)
	return !needsAttr || n.stage.attr(name) != nil
}

func (n *node) fields() []string {
	var names []string
	for _, f := range n.definition().Gives {
		if n.hasField(f.Name) {
			names = append(names, f.Name)
		}
	}
	return names
}
