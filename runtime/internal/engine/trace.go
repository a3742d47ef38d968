package engine

// A tracer follows an expression back to the fields of stages that its value is
// made of. It follows one member at a time, so in
//
//	inputs = { subject = agent.draft.text, prompt = agent.planner.text }
//
// the callee's input.subject has the source agent.draft.text and no other.

import (
	"slices"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/internal/policy"
	"dzplan/lang/types"
	"dzplan/runtime/internal/provenance"
)

// A source is a field of a stage that has ended.
type source struct {
	task  *task
	field string
	from  policy.Source
}

func (t *task) source(field string) source {
	return source{t, field, policy.SourceOf(t.traits(), field)}
}

// A member is the keys that lead to a part of a value. Empty is all of it.
type member []string

const anyKey = "\x00"

func (m member) under(key string) member { return append(member{key}, m...) }

// rest returns what is left of m inside the element at key, and whether m is in that element.
func (m member) rest(key string) (member, bool) {
	if len(m) == 0 {
		return nil, true
	}
	return m[1:], m[0] == key || m[0] == anyKey || key == anyKey
}

// inType forgets a position if t is a set, whose elements have another order.
func (m member) inType(t *types.Type) member {
	if len(m) > 0 && t != nil && t.Kind == types.KindSet {
		return m[1:].under(anyKey)
	}
	return m
}

// A place is where an expression is evaluated.
type place struct {
	frame *frame
	vars  *variable
}

// A variable is bound by a `for` to the keys or elements of a collection.
type variable struct {
	name       string
	collection *ir.Expr
	outer      place
	next       *variable
}

// valueOf evaluates an expression again, unless it may read a variable.
func (p place) valueOf(e *ir.Expr) (cty.Value, bool) {
	readsVariable := false
	e.Walk(func(part *ir.Expr) bool {
		readsVariable = readsVariable || p.vars != nil && part.Op == ir.OpVar
		return !readsVariable
	})
	if readsVariable {
		return null, false
	}
	v, err := e.Eval(p.frame)
	return v, err == nil
}

func (p place) keyOf(e *ir.Expr) string {
	v, ok := p.valueOf(e)
	switch {
	case !ok || v.IsNull():
		return anyKey
	case v.Type() == cty.String:
		return v.AsString()
	case v.Type() == cty.Number:
		return v.AsBigFloat().Text('f', -1)
	}
	return anyKey
}

type tracer struct {
	// conditions says to follow also what only chooses among values.
	conditions bool

	seen       map[traceKey]bool
	sources    []source
	statesRead int // how many times it has used the cached sources of a loop's state
}

type traceKey struct {
	place
	expr   *ir.Expr
	member string
}

// sourcesOf returns what the values of expressions, or of one member of each, are made of.
func (f *frame) sourcesOf(m member, exprs ...*ir.Expr) []source {
	return (&tracer{}).run(f, m, exprs)
}

// readBy returns all the fields that have a say in the value of an expression.
func (f *frame) readBy(e *ir.Expr) []source {
	return (&tracer{conditions: true}).run(f, nil, []*ir.Expr{e})
}

func (tr *tracer) run(f *frame, m member, exprs []*ir.Expr) []source {
	tr.seen = map[traceKey]bool{}
	for _, e := range exprs {
		tr.trace(place{frame: f}, e, m)
	}
	return tr.sources
}

func (tr *tracer) trace(at place, e *ir.Expr, m member) {
	if e == nil {
		return
	}
	if e.Op == ir.OpConst {
		tr.literal(at.frame)
		return
	}
	key := traceKey{at, e, strings.Join(m, "\x01")}
	if tr.seen[key] {
		return
	}
	tr.seen[key] = true

	switch e.Op {
	case ir.OpAttr:
		tr.trace(at, e.Args[0], m.under(e.Name))
	case ir.OpIndex:
		tr.condition(at, e.Args[1])
		tr.trace(at, e.Args[0], m.under(at.keyOf(e.Args[1])))
	case ir.OpConvert:
		tr.trace(at, e.Args[0], m.inType(e.Type))
	case ir.OpTuple:
		for i, element := range e.Args {
			tr.element(at, strconv.Itoa(i), element, m)
		}
	case ir.OpObject:
		for i := 0; i < len(e.Args); i += 2 {
			tr.element(at, at.keyOf(e.Args[i]), e.Args[i+1], m)
			if len(m) == 0 || m[0] == anyKey {
				tr.trace(at, e.Args[i], nil)
			}
		}
	case ir.OpCond:
		tr.branch(at, e, m)
	case ir.OpTry:
		for _, alternative := range e.Args {
			_, hasValue := at.valueOf(alternative)
			tr.trace(at, alternative, m)
			if hasValue {
				break
			}
		}
	case ir.OpFor, ir.OpForMap, ir.OpForGroup:
		tr.comprehension(at, e, m)
	case ir.OpVar:
		tr.variable(at, e.Name, m)
	default:
		if e.IsRef() {
			tr.reference(at.frame.scopeOf(e), e, m)
		}
		for _, arg := range e.Args {
			tr.trace(at, arg, nil)
		}
	}
}

// literal adds the planner, who wrote every literal of a generated plan.
func (tr *tracer) literal(f *frame) {
	if f.generated == nil {
		return
	}
	if planner := f.generated.planner.source(kind.FieldOutput); !slices.Contains(tr.sources, planner) {
		tr.sources = append(tr.sources, planner)
	}
}

func (tr *tracer) condition(at place, e *ir.Expr) {
	if tr.conditions {
		tr.trace(at, e, nil)
	}
}

func (tr *tracer) element(at place, key string, e *ir.Expr, m member) {
	if rest, ok := m.rest(key); ok {
		tr.trace(at, e, rest)
	}
}

func (tr *tracer) branch(at place, e *ir.Expr, m member) {
	tr.condition(at, e.Args[0])
	chosen, known := at.valueOf(e.Args[0])
	if !known || !chosen.RawEquals(cty.False) {
		tr.trace(at, e.Args[1], m)
	}
	if !known || !chosen.RawEquals(cty.True) {
		tr.trace(at, e.Args[2], m)
	}
}

func (tr *tracer) comprehension(at place, e *ir.Expr, m member) {
	inside := at
	for _, name := range []string{e.Field, e.Name} {
		inside.vars = &variable{name: name, collection: e.Args[0], outer: at, next: inside.vars}
	}
	tr.condition(inside, e.Args[1])
	if e.Op == ir.OpForGroup {
		m = nil
	}
	tr.element(inside, anyKey, e.Args[2], m)
	if len(e.Args) > 3 {
		tr.trace(inside, e.Args[3], nil)
	}
}

func (tr *tracer) variable(at place, name string, m member) {
	for v := at.vars; v != nil; v = v.next {
		if v.name == name {
			tr.trace(v.outer, v.collection, m.under(anyKey))
			return
		}
	}
}

// reference follows a reference from the frame that binds it.
func (tr *tracer) reference(f *frame, ref *ir.Expr, m member) {
	if ref.Op == ir.OpLocal {
		tr.trace(place{frame: f}, f.localExpr(ref.Name), m)
		return
	}
	if ref.Op == ir.OpStage {
		tr.field(f.task(ref.Name), ref.Field, m)
		return
	}
	if f.owner == nil {
		return
	}
	outside := place{frame: f.owner.frame}
	attrs := f.owner.stage.Attrs
	switch ref.Op {
	case ir.OpInput:
		tr.trace(outside, attrs[kind.AttrInputs], m.inType(f.input(ref.Name).Type).under(ref.Name))
	case ir.OpEachKey, ir.OpEachValue:
		tr.trace(outside, attrs[kind.AttrOver], m.under(f.item.memberKey()))
	case ir.OpState:
		for _, state := range f.owner.stage.States {
			switch {
			case state.Name != ref.Name:
			case f.round == 1:
				tr.trace(outside, state.Initial, m)
			case len(m) == 0 && !tr.conditions && f.keepsSourcesOf(state):
				tr.sources = append(tr.sources, f.stateSources(state)...)
				tr.statesRead++
			default:
				tr.trace(place{frame: f.previousRound()}, state.Next, m)
			}
		}
	}
}

func (tr *tracer) field(t *task, field string, m member) {
	if t == nil || t.ended == nil {
		return
	}
	if s := t.source(field); s.from != policy.Body {
		tr.sources = append(tr.sources, s)
		return
	}
	frames := t.container.frames
	if len(frames) == 0 {
		return
	}
	last := frames[len(frames)-1]
	result := t.stage.Attrs[kind.AttrResult]
	switch t.traits().Body {
	case kind.Callee:
		for _, out := range last.plan.Outputs {
			tr.element(place{frame: last}, out.Name, out.Value, m)
		}
	case kind.PerItem:
		position := 0
		for _, f := range frames {
			if f.item.complete() {
				tr.element(place{frame: f}, strconv.Itoa(position), result, m)
				position++
			}
		}
	default:
		tr.trace(place{frame: last}, result, m)
	}
}

// authorsOf returns who wrote the values of some sources.
func (e *Engine) authorsOf(sources []source) policy.Authors {
	var authors policy.Authors
	commands := make([]ir.Address, 0, len(sources))
	for _, s := range sources {
		if s.isOutputOfCommand() {
			commands = append(commands, s.task.addr)
		} else {
			authors = authors.With(s.authors())
		}
	}
	if len(commands) == 0 {
		return authors
	}
	return authors.With(e.provenance().AuthorsOfOutputs(commands))
}

func (s source) isOutputOfCommand() bool {
	return s.from == policy.CommandInput && s.task.ended.Exit != nil && s.task.service == nil
}

// authors leaves the output of a command to authorsOf.
func (s source) authors() policy.Authors {
	t := s.task
	var authors policy.Authors
	index := t.engine.provenance()
	switch s.from {
	case policy.Reply:
		authors = provenance.AuthorsOfReply(t.instance())
	case policy.ReviewReply:
		authors = provenance.AuthorsOfReply(t.instance()).Indirect()
	case policy.CommandInput:
		if t.service != nil {
			authors = t.service.authors.With(index.AuthorsOfTree(t.frame.workspace.addr))
		}
	case policy.Lessons:
		for _, lesson := range t.ended.Lessons {
			authors = authors.With(policy.WrittenBy(lesson.Authors...))
		}
	case policy.PatchFiles:
		authors = t.engine.authorsOfPatches(patchesIn(t.ended))
	case policy.Diff:
		if diffed := t.instance().Diffed; diffed != nil {
			authors = diffed.Authors
		}
	case policy.Nobody, policy.Body:
	}
	return authors
}

// inputSources returns what the inputs of a stage that runs a command are made of.
func (t *task) inputSources() []source {
	if t.frame.generated != nil && t.traits().RunsCommand {
		return nil // the caller listed the command, and it is given nothing else
	}
	var exprs []*ir.Expr
	for _, name := range policy.CommandInputs {
		exprs = append(exprs, t.stage.Attrs[name])
	}
	return t.frame.sourcesOf(nil, exprs...)
}
