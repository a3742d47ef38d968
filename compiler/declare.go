package compiler

import (
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/internal/ruleid"
	"dzplan/lang/diag"
	"dzplan/lang/types"
	"dzplan/stdlib"
)

// An attr is one attribute, with what each pass has made of it.
type attr struct {
	spec   *stdlib.Attr
	source hclsyntax.Expression
	at     diag.Range // the name

	isDefault bool // the default of an input or optional field, to which only its type applies

	tree *ir.Expr // resolve, for an expression
	refs []ir.Ref // resolve, for a list of stages

	customCheck func(*ir.Expr) typed // checks an attribute whose type its table cannot give
	progress    progress
	checked     typed     // check
	value       cty.Value // check; unknown as far as it is not constant
	reads       reads     // check
	folded      bool      // check: a constant has taken in this local's value
}

// A scope is the body of the plan or of a container.
type scope struct {
	parent *scope
	owner  *node // the container; nil for the plan
	extent diag.Range
	nodes  []*node // in source order, and after the order pass each behind all it needs
	locals map[string]*node
	states map[string]*state
}

// name is how the IR refers to the scope.
func (s *scope) name() string {
	if s.owner == nil {
		return ""
	}
	return s.owner.name
}

// within returns the nearest scope, from s outwards, whose container runs it in that way.
func (s *scope) within(body kind.Body) *scope {
	for ; s.owner != nil; s = s.parent {
		if s.owner.traits().Body == body {
			return s
		}
	}
	return nil
}

// A node is a stage or a local: something in a scope that others wait for.
type node struct {
	name  string
	scope *scope
	at    diag.Range
	local *attr  // nil for a stage
	stage *block // nil for a local
	inner *scope // of a loop, fanout or workspace

	edges []edge   // resolve
	needs []string // order

	declared   *types.Type // check: the type of its output or answer
	writesPlan bool        // check: its output is `plan`
	callee     *unit       // check
	loaded     bool        // check: callee has been looked for
}

func (n *node) definition() *stdlib.Definition { return n.stage.spec.Stage }

func (n *node) traits() kind.Traits { return kind.Of(n.definition().Kind) }

// String is the node as an expression names it.
func (n *node) String() string {
	if n.local != nil {
		return "local." + n.name
	}
	return n.stage.spec.Type + "." + n.name
}

type input struct {
	*block
	checked *ir.Input
}

type state struct {
	*block
	progress progress
	typ      *types.Type
}

func (u *unit) declare(top *block) {
	u.header = top.first("plan")
	if u.header == nil {
		u.report(diag.Errorf(ruleid.Schema, u.start(), "the file has no plan block").WithFix("add `plan \"NAME\" {}`"))
	}
	for _, b := range u.distinct(top, "input") {
		u.inputs[b.name] = &input{block: b}
	}
	u.outputs = u.distinct(top, "output")
	u.root = u.declareScope(nil, nil, top)
}

// distinct returns the blocks of one type in outer, refusing a name's second use.
func (u *unit) distinct(outer *block, keyword string) []*block {
	var blocks []*block
	seen := map[string]*block{}
	for _, b := range outer.blocks {
		if b.spec.Type != keyword {
			continue
		}
		if first := seen[b.name]; first != nil {
			u.redeclared(keyword, b.name, b.at, first.at)
			continue
		}
		seen[b.name] = b
		blocks = append(blocks, b)
	}
	return blocks
}

func (u *unit) redeclared(what, name string, at, first diag.Range) {
	u.report(diag.Errorf(ruleid.Schema, at, "there is already %s called %q", withArticle(what), name).
		WithRelated(first, "it is declared here").WithFix("rename one of them"))
}

func (u *unit) declareScope(parent *scope, owner *node, body *block) *scope {
	s := &scope{
		parent: parent, owner: owner, extent: body.extent, locals: map[string]*node{}, states: map[string]*state{},
	}
	for _, b := range u.distinct(body, "state") {
		s.states[b.name] = &state{block: b}
	}
	for _, b := range body.blocks {
		switch {
		case b.spec.Stage != nil:
			u.declareStage(s, b)
		case b.spec.Open:
			u.declareLocals(s, b)
		}
	}
	return s
}

func (u *unit) declareStage(s *scope, b *block) {
	if first := u.stages[b.name]; first != nil {
		u.redeclared("stage", b.name, b.at, first.at)
		u.malformed = true // a reference to the name would be ambiguous
		u.noteDroppedStages(b)
		return
	}
	if in := u.inputs[b.name]; in != nil && kind.Of(b.spec.Stage.Kind).AsksPerson {
		u.report(diag.Errorf(ruleid.Schema, b.at,
			"a pause and an input are both called %q, so --arg could not answer the pause", b.name).
			WithRelated(in.at, "the input is declared here").WithFix("rename one of them"))
	}
	n := &node{name: b.name, scope: s, at: b.at, stage: b}
	u.stages[n.name] = n
	u.size++
	s.nodes = append(s.nodes, n)
	if b.spec.Stage.Container && n.traits().Body != kind.Callee {
		n.inner = u.declareScope(s, n, b)
	}
}

func (u *unit) noteDroppedStages(b *block) {
	u.dropped[b.name] = true
	for _, inner := range b.blocks {
		u.noteDroppedStages(inner)
	}
}

func (u *unit) declareLocals(s *scope, b *block) {
	for _, a := range b.attrs {
		n := &node{name: a.spec.Name, scope: s, at: a.at, local: a}
		if first := s.locals[n.name]; first != nil {
			u.redeclared("local", n.name, n.at, first.at)
			continue
		}
		s.locals[n.name] = n
		s.nodes = append(s.nodes, n)
	}
}

// scopeNamed undoes scope.name.
func (u *unit) scopeNamed(name string) *scope {
	if name == "" {
		return u.root
	}
	return u.stages[name].inner
}
