package ir

// One evaluator serves the run, where every value is known, and the compiler and
// lint, where some are unknown. It guarantees that a known result equals the result
// in the run, unless the run fails there. So an operation on an unknown is unknown,
// except where the other operand of && or || decides the result, and a list or
// object may be known while some of its elements are not. With x unknown:
//
//	x + 1           unknown
//	x && false      false
//	length([x, x])  2

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"dzplan/internal/values"
	"dzplan/lang/diag"
	"dzplan/lang/types"
	"dzplan/stdlib"
)

// An Env returns the values of references. It may return unknown values.
type Env interface {
	Lookup(ref *Expr) (cty.Value, error)
}

var (
	// ErrMissing is what an Env wraps for a stage that has no value. Try and can
	// catch it and the errors of evaluation, but no other error of an Env.
	ErrMissing = errors.New("no value")

	// ErrTooLarge reports a value beyond 16 MiB. Nothing catches it.
	ErrTooLarge = values.ErrTooLarge
)

// An EvalError says which part of an expression failed.
type EvalError struct {
	Range diag.Range
	Err   error
}

func (e *EvalError) Error() string { return e.Err.Error() }
func (e *EvalError) Unwrap() error { return e.Err }

// An envError is a failure of the Env itself, which try and can must not catch.
type envError struct{ error }

func (e envError) Unwrap() error { return e.error }

// errTooMuchWork stops a small expression that would compute for hours.
type errTooMuchWork struct{}

func (errTooMuchWork) Error() string {
	return "the expression goes through too much data: over 16 times the limit of 16 MiB for a value"
}
func (errTooMuchWork) Unwrap() error { return ErrTooLarge }

const maxWork = 16 * values.MaxSize

func catchable(err error) bool {
	_, fromEnv := errors.AsType[envError](err)
	return !fromEnv && !errors.Is(err, ErrTooLarge)
}

// Eval returns the expression's value. With a nil Env every reference is
// unknown. An error is an [*EvalError].
func (e *Expr) Eval(env Env) (cty.Value, error) {
	if e.Op == OpConst {
		return e.Value, nil
	}
	return (&evaluator{env: env}).eval(e)
}

type evaluator struct {
	env  Env
	vars []variable // innermost last
	work int        // in the units of values.Size
}

type variable struct {
	name  string
	value cty.Value
}

// eval attributes an error to the innermost expression that failed.
func (ev *evaluator) eval(e *Expr) (cty.Value, error) {
	v, err := ev.dispatch(e)
	if err != nil {
		return cty.NilVal, errorAt(e, err)
	}
	return v, nil
}

func errorAt(e *Expr, err error) error {
	if placed, ok := errors.AsType[*EvalError](err); ok && placed.Range != (diag.Range{}) {
		if error(placed) == err { //nolint:errorlint // asks whether anything wraps it
			return err
		}
		return &EvalError{placed.Range, err}
	}
	return &EvalError{e.Range, err}
}

func (ev *evaluator) dispatch(e *Expr) (cty.Value, error) {
	if e.IsRef() {
		return ev.lookup(e)
	}
	switch e.Op {
	case OpConst:
		return e.Value, nil
	case OpBad:
		return cty.DynamicVal, nil
	case OpVar:
		for _, v := range slices.Backward(ev.vars) {
			if v.name == e.Name {
				return v.value, nil
			}
		}
		return cty.DynamicVal, nil // a comprehension's body, evaluated apart from it
	case OpTemplate:
		return ev.template(e)
	case OpTuple:
		elems, err := ev.all(e.Args)
		if err != nil {
			return cty.NilVal, err
		}
		return ev.checkSize(cty.TupleVal(elems))
	case OpObject:
		return ev.object(e)
	case OpAttr, OpIndex:
		return ev.access(e)
	case OpCond:
		return ev.cond(e)
	case OpCall:
		return ev.call(e)
	case OpTry, OpCan:
		return ev.try(e)
	case OpConvert:
		return ev.as(e.Args[0], e.Type)
	case OpAsList:
		return ev.asList(e.Args[0])
	case OpFor, OpForMap, OpForGroup:
		return ev.comprehension(e)
	case OpAnd, OpOr:
		return ev.logical(e)
	}
	return ev.operator(e)
}

func (ev *evaluator) lookup(ref *Expr) (cty.Value, error) {
	if ev.env == nil {
		return cty.DynamicVal, nil
	}
	v, err := ev.env.Lookup(ref)
	if err != nil {
		if _, ofLocal := errors.AsType[*EvalError](err); !ofLocal && !errors.Is(err, ErrMissing) {
			err = envError{err}
		}
		return cty.NilVal, err
	}
	// Only a string can arrive unchecked; a collection was checked when it was decoded or built.
	if v.Type() == cty.String && values.Size(v) > values.MaxSize {
		return cty.NilVal, fmt.Errorf("%s: %w", ref, ErrTooLarge)
	}
	return v, nil
}

func (ev *evaluator) all(exprs []*Expr) ([]cty.Value, error) {
	results := make([]cty.Value, len(exprs))
	for i, e := range exprs {
		var err error
		results[i], err = ev.eval(e)
		if err != nil {
			return nil, err
		}
	}
	return results, nil
}

func (ev *evaluator) as(e *Expr, t *types.Type) (cty.Value, error) {
	v, err := ev.eval(e)
	if err == nil {
		v, err = values.Convert(v, t)
	}
	if err != nil {
		return cty.NilVal, errorAt(e, err)
	}
	return v, nil
}

// operand is like the method as, but refuses null.
func (ev *evaluator) operand(e *Expr, t *types.Type) (cty.Value, error) {
	v, err := ev.as(e, t)
	if err == nil && v.IsNull() {
		return cty.NilVal, errorAt(e, fmt.Errorf("want a %s, but %.80s is null", t, e))
	}
	return v, err
}

// checkSize checks a new value against the limits on size and work.
func (ev *evaluator) checkSize(v cty.Value) (cty.Value, error) {
	size := values.Size(v)
	return v, ev.addWork(size, size)
}

// addWork counts work done on a value that has reached a size.
func (ev *evaluator) addWork(work, size int) error {
	if size > values.MaxSize {
		return ErrTooLarge
	}
	ev.work += work
	if ev.work > maxWork {
		return errTooMuchWork{}
	}
	return nil
}

func (ev *evaluator) template(e *Expr) (cty.Value, error) {
	var text strings.Builder
	known := true
	for _, part := range e.Args {
		v, err := ev.operand(part, types.String)
		if err != nil {
			return cty.NilVal, err
		}
		known = known && v.IsKnown()
		if known {
			if err := ev.addWork(len(v.AsString()), text.Len()+len(v.AsString())); err != nil {
				return cty.NilVal, err
			}
			text.WriteString(v.AsString())
		}
	}
	if !known {
		return cty.UnknownVal(cty.String), nil
	}
	return cty.StringVal(text.String()), nil
}

func (ev *evaluator) object(e *Expr) (cty.Value, error) {
	fields := make(map[string]cty.Value, len(e.Args)/2)
	for pair := range slices.Chunk(e.Args, 2) {
		key, err := ev.operand(pair[0], types.String)
		if err != nil || !key.IsKnown() {
			return cty.DynamicVal, err
		}
		fields[key.AsString()], err = ev.eval(pair[1])
		if err != nil {
			return cty.NilVal, err
		}
	}
	return ev.checkSize(cty.ObjectVal(fields))
}

func (ev *evaluator) cond(e *Expr) (cty.Value, error) {
	test, err := ev.operand(e.Args[0], types.Bool)
	switch {
	case err != nil || !test.IsKnown():
		return cty.DynamicVal, err
	case test.True():
		return ev.eval(e.Args[1])
	}
	return ev.eval(e.Args[2])
}

func (ev *evaluator) try(e *Expr) (v cty.Value, err error) {
	for _, arg := range e.Args {
		v, err = ev.eval(arg)
		if err == nil || !catchable(err) {
			break
		}
	}
	switch {
	case err == nil && !v.IsWhollyKnown(): // what is unknown may yet fail
		return cty.DynamicVal, nil
	case e.Op == OpCan && (err == nil || catchable(err)):
		return cty.BoolVal(err == nil), nil
	}
	return v, err
}

func (ev *evaluator) call(e *Expr) (cty.Value, error) {
	f := stdlib.Func(e.Name)
	if f == nil {
		return cty.NilVal, fmt.Errorf("there is no function %q", e.Name)
	}
	var args []cty.Value
	for _, arg := range e.Args {
		spread := arg.Op == OpSpread
		if spread {
			arg = arg.Args[0]
		}
		switch v, err := ev.eval(arg); {
		case err != nil:
			return cty.NilVal, err
		case !spread:
			args = append(args, v)
		case !v.IsKnown():
			return cty.DynamicVal, nil
		case !values.IsSequence(v):
			return cty.NilVal, errorAt(arg,
				fmt.Errorf("only a list can be spread with \"...\", not %s", values.Noun(v)))
		default:
			args = append(args, v.AsValueSlice()...)
		}
	}
	v, err := f.Call(args)
	if bad, ok := errors.AsType[*stdlib.ArgError](err); ok {
		return cty.NilVal, errorAt(e.Args[min(bad.Index, len(e.Args)-1)], err)
	} else if err != nil {
		return cty.NilVal, err
	}
	return ev.checkSize(v)
}
