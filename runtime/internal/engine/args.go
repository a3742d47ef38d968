package engine

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"time"

	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/glob"
	"dzplan/internal/kind"
	"dzplan/internal/values"
	"dzplan/lang/types"
	"dzplan/runtime/run"
)

// attrValues are a task's evaluated attributes, by name. A null one is absent.
type attrValues map[string]cty.Value

// bindArgs evaluates the task's attributes, works out its key, and fills in its
// kind's struct of arguments.
//
// A field tagged `attr:"NAME"` gets that attribute, or stays zero if it is null;
// use a pointer to tell the two apart. A field of type *ir.Expr gets the
// attribute unevaluated, for the kind to evaluate when it needs it.
func (t *task) bindArgs(args reflect.Value) error {
	fields := t.engine.argFields[args.Type()]
	if fields == nil {
		fields = argFields(args.Type())
		t.engine.argFields[args.Type()] = fields
	}
	t.attrs = attrValues{}
	for _, attr := range kind.Lookup(t.stage.Kind).Attrs {
		expr := t.stage.Attrs[attr.Name]
		field, bound := fields[attr.Name]
		if expr == nil || !kind.InKey(&attr) {
			continue
		}
		if bound && field.Type == reflect.TypeFor[*ir.Expr]() {
			args.FieldByIndex(field.Index).Set(reflect.ValueOf(expr))
			continue
		}
		v, err := t.frame.evalAttr(attr, expr)
		if err != nil {
			return err
		}
		if v.IsNull() {
			continue
		}
		t.attrs[attr.Name] = v
		if bound {
			setArg(args.FieldByIndex(field.Index), v)
		}
	}
	if v, ok := t.attrs[kind.AttrTimeout]; ok {
		t.timeout = asDuration(v)
	}
	t.findServices()
	t.key = t.digest(slices.Collect(maps.Keys(t.attrs))...)
	return nil
}

// taggedFields are the fields of a struct of arguments, by attribute.
type taggedFields map[string]reflect.StructField

func argFields(args reflect.Type) taggedFields {
	fields := taggedFields{}
	for _, f := range reflect.VisibleFields(args) {
		if name, ok := f.Tag.Lookup("attr"); ok {
			fields[name] = f
		}
	}
	return fields
}

// setArg stores a value that has its attribute's type and is not null.
func setArg(field reflect.Value, v cty.Value) {
	if field.Kind() == reflect.Pointer {
		field.Set(reflect.New(field.Type().Elem()))
		field = field.Elem()
	}
	switch arg := field.Addr().Interface().(type) {
	case *cty.Value:
		*arg = v
	case *[]cty.Value:
		*arg = v.AsValueSlice()
	case *string:
		*arg = v.AsString()
	case *bool:
		*arg = v.True()
	case *float64:
		*arg = asFloat(v)
	case *int:
		*arg = int(min(asFloat(v), math.MaxInt32))
	case *time.Duration:
		*arg = asDuration(v)
	case *[]string:
		*arg = []string{} // so that only an absent list is nil
		for _, elem := range v.AsValueSlice() {
			*arg = append(*arg, elem.AsString())
		}
	case *map[string]string:
		*arg = map[string]string{}
		for key, elem := range v.AsValueMap() {
			(*arg)[key] = elem.AsString()
		}
	}
}

func asFloat(v cty.Value) float64 {
	n, _ := v.AsBigFloat().Float64()
	return n
}

func asDuration(v cty.Value) time.Duration {
	d, _ := time.ParseDuration(v.AsString()) // evalAttr has checked it
	return d
}

// digest sums the named attributes, with the stage's kind, edges and type.
// It is stored, so a change here makes resumed runs repeat their stages.
func (t *task) digest(names ...string) string {
	text := fmt.Appendln(nil, t.stage.Kind)
	for _, name := range slices.Sorted(slices.Values(names)) {
		if v, ok := t.attrs[name]; ok {
			encoded, _ := values.Encode(v) // only an infinity has no JSON, and it sums as nothing
			text = fmt.Appendf(text, "%s=%s\n", name, encoded)
		}
	}
	for _, refs := range [][]ir.Ref{t.stage.After, t.stage.WaitFor, t.stage.Of} {
		for _, ref := range refs {
			text = fmt.Appendf(text, "%s,", ref.Name)
		}
		text = append(text, '\n')
	}
	for _, s := range t.namedServices(t.stage.Uses) {
		text = fmt.Appendln(text, s.spec.Ref)
	}
	if t.stage.Type != nil {
		encoded, _ := json.Marshal(t.stage.Type) // it was read from JSON, or will be stored so
		text = append(text, encoded...)
	}
	return t.keyOf(text)
}

// evalAttr evaluates one attribute and checks it against its definition. Null
// stands for its default.
func (f *frame) evalAttr(attr kind.Attr, expr *ir.Expr) (cty.Value, error) {
	v, err := f.eval(expr)
	if err != nil {
		return v, err
	}
	if v.IsNull() && attr.Default != cty.NilVal {
		v = attr.Default
	}
	v, err = conform(attr, v)
	if err == nil {
		return v, nil
	}
	if _, hasReason := errors.AsType[*run.Failure](err); !hasReason {
		err = fmt.Errorf("`%s`: %w", attr.Name, err)
	}
	return v, &ir.EvalError{Range: expr.Range, Err: err}
}

func conform(attr kind.Attr, v cty.Value) (cty.Value, error) {
	if v.IsNull() {
		if attr.Required {
			return v, errors.New("it is null")
		}
		return v, nil
	}
	want := attr.Type
	if attr.OneOrMany {
		want = types.List(want)
		if !v.CanIterateElements() {
			v = cty.TupleVal([]cty.Value{v})
		}
	}
	v, err := values.Convert(v, want)
	if err != nil {
		return v, err
	}
	if want.Elem != nil && slices.ContainsFunc(v.AsValueSlice(), cty.Value.IsNull) {
		return v, errors.New("it holds a null")
	}
	return v, checkConstraints(attr, v)
}

func checkConstraints(attr kind.Attr, v cty.Value) error {
	if validate := kind.ValidatorOf(&attr); validate != nil {
		if violations := validate(v); len(violations) > 0 {
			return run.Failf(run.BadValue, "`%s` %s; %s", attr.Name, violations[0].Problem, violations[0].Fix)
		}
	}
	if attr.Form == kind.Globs {
		for _, pattern := range v.AsValueSlice() {
			if err := glob.Check(pattern.AsString()); err != nil {
				return run.Failf(run.PathEscape, "`%s`: %v", attr.Name, err)
			}
		}
	}
	return nil
}
