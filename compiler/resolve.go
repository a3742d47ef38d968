package compiler

// The resolve pass binds each reference to its declaration, and records the
// dependencies between stages and locals as edges.
//
// An expression can name only what is in its own scope or an enclosing one. A
// reference to an enclosing scope becomes an edge from the container. In
//
//	agent "design" { ... }
//	loop "repair" {
//	  agent "code" { prompt = agent.design.text }
//	}
//
// the edge goes from loop.repair, not agent.code, to agent.design. So every edge
// joins two nodes of one scope, each scope can be sorted separately, and a
// container starts only after everything that it reads from outside has ended.

import (
	"cmp"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/internal/ruleid"
	"dzplan/internal/spell"
	"dzplan/lang/diag"
	"dzplan/lang/syntax"
	"dzplan/stdlib"
)

// An edge says that a node waits for a sibling.
type edge struct {
	to      *node
	at      diag.Range
	guessed bool // from a misspelled reference
}

// A resolver turns the expressions of one place into IR trees.
type resolver struct {
	*unit
	scope *scope // nil where nothing can be referred to
	from  *node  // whose expression it is; nil if it is read once the scope has ended

	beforeBody bool // the expression is read before anything in its scope has a value

	variables []variable
	items     map[*hclsyntax.AnonSymbolExpr]string // the variables of the open splats
	template  bool                                 // the text is a templatefile's
}

// A variable is bound by a comprehension, or given to a templatefile.
type variable struct{ written, bound string }

func (u *unit) resolve() {
	if u.header != nil {
		(&resolver{unit: u, scope: u.root}).block(u.header.first("budget"))
		(&resolver{unit: u, scope: u.root}).block(u.header.first("sandbox"))
	}
	for _, b := range u.outputs {
		(&resolver{unit: u, scope: u.root}).block(b)
	}
	u.resolveScope(u.root)
}

func (u *unit) resolveScope(s *scope) {
	for _, n := range s.nodes {
		outside := resolver{unit: u, scope: s, from: n}
		if n.local != nil {
			outside.attr(n.local)
			continue
		}
		inside := resolver{unit: u, scope: n.inner}
		each := func(b *block) {
			for _, a := range b.attrs {
				switch a.spec.Phase {
				case stdlib.Inside:
					inside.attr(a)
				case stdlib.ForEachItem:
					(&resolver{unit: u, scope: n.inner, beforeBody: true}).attr(a)
				default:
					outside.attr(a)
				}
			}
		}
		each(n.stage)
		outside.block(n.stage.first("budget"))
		outside.block(n.stage.first("sandbox"))
		if n.inner != nil {
			for _, st := range n.inner.sortedStates() {
				each(st.block)
			}
			u.resolveScope(n.inner)
		}
	}
}

func (s *scope) sortedStates() []*state {
	return slices.SortedFunc(maps.Values(s.states), func(a, b *state) int { return byName(a.block, b.block) })
}

func (r *resolver) block(b *block) {
	if b == nil {
		return
	}
	for _, a := range b.attrs {
		r.attr(a)
	}
}

func (r *resolver) attr(a *attr) {
	switch a.spec.Form {
	case stdlib.Stages:
		a.refs = r.stageList(a)
	case stdlib.TypeExpr: // names nothing
	default:
		a.tree = r.expr(a.source)
	}
}

// stageList resolves `[agent.code, "check.tests"]`.
func (r *resolver) stageList(a *attr) []ir.Ref {
	written := []hclsyntax.Expression{a.source}
	if list, ok := literalItems(a.source); ok {
		written = list
	} else {
		r.report(diag.Errorf(ruleid.TypeMismatch, syntax.Range(a.source.Range()),
			"%s must be a list of stages, written out", a.spec.Name).WithFix("write `%s = [KIND.NAME]`", a.spec.Name))
		if _, ok := a.source.(*hclsyntax.ScopeTraversalExpr); !ok {
			return nil
		}
		// If the value names a stage, still wait for it, and report nothing more.
		defer func(reported int) { r.diags = r.diags[:reported] }(len(r.diags))
	}
	var refs []ir.Ref
	for _, item := range written {
		if n := r.listedStage(a.spec.Name, item); n != nil {
			at := syntax.Range(item.Range())
			refs = append(refs, ir.Ref{Name: n.name, Range: at})
			r.uses = append(r.uses, Use{Range: at, Definition: n.at})
		}
	}
	slices.SortStableFunc(refs, func(a, b ir.Ref) int { return cmp.Compare(a.Name, b.Name) })
	return slices.CompactFunc(refs, func(a, b ir.Ref) bool { return a.Name == b.Name })
}

func (r *resolver) listedStage(list string, item hclsyntax.Expression) *node {
	at := syntax.Range(item.Range())
	var path hcl.Traversal
	if traversal, ok := unquoted(item).(*hclsyntax.ScopeTraversalExpr); ok {
		path = traversal.Traversal
	}
	d := diag.Errorf(ruleid.TypeMismatch, at, "%s lists stages, and this is not one", list).
		WithFix("write KIND.NAME, such as agent.code")
	if len(path) == 0 {
		r.report(d)
		return nil
	}
	keyword := path.RootName()
	name, named := stepName(path, 1)
	switch n := r.stages[keyword]; {
	case !named && n != nil:
		r.report(diag.Errorf(ruleid.UnknownReference, at, "%q names a stage without its kind", keyword).
			WithFix("did you mean %q?", n))
		return r.guessStage(n, at)
	case !named || slices.Contains(valueRoots(), keyword):
		r.report(d)
		return nil
	case len(path) > 2:
		r.report(d.WithFix("write %s.%s; a condition belongs in `when`", keyword, name))
	}
	n, _ := r.stage(keyword, name, at)
	return n
}

// stage finds and waits for the stage keyword.name. If that is a mistake, exact is
// false and the stage is the one that seems to be meant, or nil.
func (r *resolver) stage(keyword, name string, at diag.Range) (n *node, exact bool) {
	n = r.stages[name]
	switch {
	case n != nil && n.stage.spec.Type == keyword && r.inScope(n):
		if !r.waitFor(n, at, false) {
			return nil, false
		}
		return n, true
	case r.dropped[name]:
		return nil, false
	case n != nil && n.stage.spec.Type == keyword:
		r.report(r.outOfScope(n, at))
		return nil, false
	}
	d := diag.Errorf(ruleid.UnknownReference, at, "there is no stage %s.%s", keyword, name)
	if n != nil {
		r.report(d.WithRelated(n.at, "%q is %s", name, withArticle(n.stage.spec.Type)).WithFix("did you mean %q?", n))
		return r.guessStage(n, at), false
	}
	names := r.suggestions(func(s *scope) (names []string) {
		for _, other := range s.nodes {
			if other.stage != nil && other.stage.spec.Type == keyword && other != r.from {
				names = append(names, other.name)
			}
		}
		return names
	})
	n = r.stages[spell.Closest(name, names)]
	if n != nil {
		r.report(d.WithFix("did you mean %q?", n))
		return r.guessStage(n, at), false
	}
	r.report(d.WithFix("%s", hint(name, names, "declare it, or remove the reference")))
	return nil, false
}

// suggestions collects names from the visible scopes. It returns none in a file
// with very many errors, where comparing each with every name would be slow.
func (r *resolver) suggestions(in func(*scope) []string) []string {
	const maxErrors = 100
	var names []string
	for s := r.scope; s != nil && len(r.diags) < maxErrors; s = s.parent {
		names = append(names, in(s)...)
	}
	return names
}

func (r *resolver) guessStage(n *node, at diag.Range) *node {
	if r.inScope(n) && r.waitFor(n, at, true) {
		return n
	}
	return nil
}

func (r *resolver) inScope(n *node) bool {
	for s := r.scope; s != nil; s = s.parent {
		if s == n.scope {
			return true
		}
	}
	return false
}

// outOfScope explains a reference to a node inside a container.
func (r *resolver) outOfScope(n *node, at diag.Range) diag.Diagnostic {
	container := n.scope.owner
	for !r.inScope(container) {
		container = container.scope.owner
	}
	d := diag.Errorf(ruleid.UnknownReference, at, "%s is inside %s and is not visible from here", n, container).
		WithRelated(n.at, "it is declared here")
	switch {
	case container == r.from:
		return d.WithFix("this attribute is read before the body runs")
	case container.traits().Body == kind.PerItem:
		return d.WithFix("wait for %s, or return the value with `result` and read %[1]s.results", container)
	}
	return d.WithFix("wait for %s, or return the value with `result` and read %[1]s.result", container)
}

// waitFor adds the edge for a reference to target, which must be in scope.
// It refuses a reference to the node itself or to one of its containers.
func (r *resolver) waitFor(target *node, at diag.Range, guessed bool) bool {
	waiter := r.from
	for s := r.scope; s != target.scope; s = s.parent {
		waiter = s.owner
	}
	switch {
	case waiter == nil && r.beforeBody:
		if !guessed {
			r.report(diag.Errorf(ruleid.UnknownReference, at, "%s is inside %s, and this attribute is read before any item starts",
				target, r.scope.owner).WithFix("compute it from `each` and from values outside %s", r.scope.owner))
		}
		return false
	case waiter == nil:
	case waiter != target:
		waiter.edges = append(waiter.edges, edge{to: target, at: at, guessed: guessed})
	case guessed:
		return false
	case waiter == r.from:
		r.report(diag.Errorf(ruleid.Cycle, at, "%s depends on itself: %[1]s -> %[1]s", target).
			WithFix("to read a value from the round before, carry it in a loop's `state`"))
		return false
	default:
		d := diag.Errorf(ruleid.Cycle, at, "%s is needed inside itself, but it ends only after its body", target).
			WithRelated(target.at, "the container is here")
		r.report(d.WithFix("refer to the stages inside it; in a loop, `round` and `state` describe earlier rounds"))
		return false
	}
	return true
}
