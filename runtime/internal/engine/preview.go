package engine

import (
	"errors"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
)

// A preview evaluates an expression of a stage that has not opened, and may be
// inside containers that have not. It changes nothing in the frames.
type preview struct {
	// assumeOK makes each stage that has not ended count as ok.
	assumeOK bool

	unknown bool // something that was read has no value yet
	locals  map[localKey]evaluated
}

type localKey struct {
	frame *frame
	name  string
}

var errNotKnown = errors.New("the value is not known yet")

// previewValue returns the value that an expression will have, if that is known already.
func previewValue(f *frame, e *ir.Expr) (cty.Value, bool) { return (&preview{}).value(f, e) }

func (p *preview) value(f *frame, e *ir.Expr) (cty.Value, bool) {
	if e == nil {
		return null, true
	}
	p.locals = map[localKey]evaluated{}
	v, err := e.Eval(previewEnv{p, f})
	return v, err == nil && !p.unknown
}

type previewEnv struct {
	*preview
	frame *frame
}

// Lookup implements ir.Env.
func (p previewEnv) Lookup(ref *ir.Expr) (cty.Value, error) {
	f := p.frame.scopeOf(ref)
	switch ref.Op {
	case ir.OpLocal:
		key := localKey{f, ref.Name}
		if _, ok := p.locals[key]; !ok {
			v, err := f.localExpr(ref.Name).Eval(previewEnv{p.preview, f})
			p.locals[key] = evaluated{v, err}
		}
		return p.locals[key].value, p.locals[key].err
	case ir.OpStage:
		if t := f.task(ref.Name); t != nil && t.ended != nil {
			return t.field(ref.Field)
		}
		if p.assumeOK && (ref.Field == kind.FieldOK || ref.Field == kind.FieldSkipped) {
			return cty.BoolVal(ref.Field == kind.FieldOK), nil
		}
	case ir.OpInput:
		if f.inputs == nil {
			return p.calleeInput(f, ref.Name)
		}
		return f.Lookup(ref)
	case ir.OpRunID, ir.OpRunModels:
		return f.Lookup(ref)
	default:
		isItem := f.item != nil && f.item.fanout.task == f.owner
		if f.tasks != nil || isItem {
			return f.Lookup(ref)
		}
	}
	p.unknown = true
	return null, errNotKnown
}

// calleeInput evaluates one input of a call that has not opened.
func (p previewEnv) calleeInput(f *frame, name string) (cty.Value, error) {
	inputs := f.owner.stage.Attrs[kind.AttrInputs]
	for inputs != nil && inputs.Op == ir.OpConvert {
		inputs = inputs.Args[0]
	}
	if inputs != nil && inputs.Op == ir.OpObject {
		inputs = onlyMember(inputs, name)
	}
	if inputs != nil {
		given, err := inputs.Eval(previewEnv{p.preview, f.owner.frame})
		if err != nil {
			return null, err
		}
		if given.CanIterateElements() && !given.IsNull() {
			if v, ok := given.AsValueMap()[name]; ok && !v.IsNull() {
				return v, nil
			}
		}
	}
	return f.eval(f.input(name).Default)
}

// onlyMember returns an object expression without the members that are sure to have another name.
func onlyMember(object *ir.Expr, name string) *ir.Expr {
	only := &ir.Expr{Op: ir.OpObject}
	for pair := range slices.Chunk(object.Args, 2) {
		if pair[0].Op != ir.OpConst || pair[0].Value.RawEquals(cty.StringVal(name)) {
			only.Args = append(only.Args, pair...)
		}
	}
	return only
}

// eachStage visits the stages in and below a frame until visit returns false:
// each instance that exists, and a stand-in for each stage that has none yet.
func (f *frame) eachStage(visit func(*task) bool) bool {
	for _, s := range f.block.Stages {
		t := f.task(s.Name)
		if t == nil {
			t = f.newTask(s)
		}
		if !visit(t) {
			return false
		}
		if t.container == nil {
			continue
		}
		frames := t.container.frames
		if len(frames) == 0 {
			frames = []*frame{t.bodyFrame(t.addr, t.lineage)}
		}
		for _, inner := range frames {
			if !inner.eachStage(visit) {
				return false
			}
		}
	}
	return true
}
