package engine

import (
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/run"
)

// field returns one of the values that the task gives.
func (t *task) field(name string) (cty.Value, error) {
	if t.container != nil && len(t.container.frames) > 0 && kind.IsReadableInBody(kind.Lookup(t.stage.Kind).Field(name)) {
		return implementations[t.stage.Kind].fields[name](t)
	}
	if t.ended == nil && t.frame.readsUnreached && (name == kind.FieldOK || name == kind.FieldSkipped) {
		return cty.BoolVal(name == kind.FieldSkipped), nil
	}
	if t.ended == nil {
		return null, fmt.Errorf("%s was not reached, so it has no `%s`: %w", t.addr, name, ir.ErrMissing)
	}
	if i := t.cachedIndex(name); i >= 0 {
		return t.fields[i].value, t.fields[i].err
	}
	state := t.ended.State
	switch name {
	case kind.FieldOK:
		return cty.BoolVal(state == history.OK), nil
	case kind.FieldSkipped:
		return cty.BoolVal(state == history.Skipped), nil
	}
	if !isGiven(kind.Lookup(t.stage.Kind).Field(name).Given, state) {
		return null, fmt.Errorf("%s %s, so it has no `%s`: %w", t.addr, describe(state), name, ir.ErrMissing)
	}
	if !t.hasValues() {
		return null, fmt.Errorf("%s failed and was accepted, so it has no `%s`: %w", t.addr, name, ir.ErrMissing)
	}
	v, err := implementations[t.stage.Kind].fields[name](t)
	t.cacheField(name, evaluated{v, err})
	return v, err
}

// setField sets a field that comes from a container's body, and not from the recorded result.
func (t *task) setField(name string, v cty.Value) { t.cacheField(name, evaluated{value: v}) }

// A cachedField is kept in a slice, since a task has one or two and a map takes room for eight.
type cachedField struct {
	name string
	evaluated
}

func (t *task) cachedIndex(name string) int {
	return slices.IndexFunc(t.fields, func(f cachedField) bool { return f.name == name })
}

func (t *task) cacheField(name string, e evaluated) {
	if i := t.cachedIndex(name); i >= 0 {
		t.fields[i].evaluated = e
		return
	}
	t.fields = append(t.fields, cachedField{name, e})
}

// setByBody is the function of a field that setField gives, for when it did not.
func setByBody(name string) func(*task) (cty.Value, error) {
	return func(t *task) (cty.Value, error) {
		return null, fmt.Errorf("%s has no `%s`: %w", t.addr, name, ir.ErrMissing)
	}
}

func isGiven(when kind.Given, state history.State) bool {
	switch when {
	case kind.IfOK:
		return state == history.OK
	case kind.IfAnswered:
		return state == history.OK || state == history.No
	case kind.IfRan:
		return state != history.Skipped
	default:
		return true
	}
}

// stringField makes the function of a field that is a string in the recorded result.
func stringField(get func(*history.Ended) string) func(*task) (cty.Value, error) {
	return func(t *task) (cty.Value, error) { return cty.StringVal(get(t.ended)), nil }
}

func countField(t *task) (cty.Value, error) { return cty.NumberIntVal(int64(t.ended.Count)), nil }

func filesField(t *task) (cty.Value, error) { return fileList(t.ended.Files) }

func streamValue(t *task, field string, s effect.Stream) (cty.Value, error) {
	if s.TooLarge {
		return null, fmt.Errorf("`%s` of %s: %w", field, t.addr, ir.ErrTooLarge)
	}
	if s.Omitted {
		return null, fmt.Errorf("internal error: the `%s` of %s was not loaded", field, t.addr)
	}
	return cty.StringVal(s.Text), nil
}

// fileList refuses a name that a plan's strings, which are always NFC, would
// turn into the name of another file.
func fileList(files []effect.FileName) (cty.Value, error) {
	if len(files) == 0 {
		return cty.ListValEmpty(cty.String), nil
	}
	names := make([]cty.Value, len(files))
	for i, file := range files {
		names[i] = cty.StringVal(string(file))
		if !utf8.ValidString(string(file)) || names[i].AsString() != string(file) {
			return null, run.Failf(run.InexactFileName,
				"the file name %+q is not UTF-8 in the composed form (NFC), so a plan cannot hold it exactly", string(file))
		}
	}
	return cty.ListVal(names), nil
}

// sequence returns a list if the values have one type, and else a tuple. The language treats them alike.
func sequence(values []cty.Value) cty.Value {
	for _, v := range values {
		if !v.Type().Equals(values[0].Type()) || v.Type() == cty.DynamicPseudoType {
			return cty.TupleVal(values)
		}
	}
	if len(values) == 0 {
		return cty.EmptyTupleVal
	}
	return cty.ListVal(values)
}
