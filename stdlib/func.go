package stdlib

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"dzplan/internal/types"
	"dzplan/internal/typing"
	"dzplan/internal/values"
)

// A Function is a pure function of the expression language. Names and behaviour
// are Terraform's. The compiler itself provides the [SpecialForms].
type Function struct {
	Name   string
	Doc    string
	Params []Param

	returns    *types.Type                                   // the widest result
	resultType func(args []*types.Type) (*types.Type, error) // refines returns, or refuses; may be nil
	impl       func(args []cty.Value) (cty.Value, error)     // gets arguments converted to Params

	shallow      bool // impl takes arguments with unknown elements
	countMatters bool // resultType needs to know how many arguments there are
}

// A Param is one parameter of a function.
type Param struct {
	Name     string
	Type     *types.Type // has Any where the function is generic
	Optional bool
	Variadic bool // stands for any number of arguments, at least one unless Optional

	nullable bool // the argument, or an element of it, may be null
	keepsSet bool // a set is not converted to a list
}

// An ArgError is an error in one argument of a call.
type ArgError struct {
	Index int // from 0
	Err   error
}

func (e *ArgError) Error() string { return e.Err.Error() }
func (e *ArgError) Unwrap() error { return e.Err }

func argErrorf(index int, format string, args ...any) error {
	return &ArgError{index, fmt.Errorf(format, args...)}
}

var functions = sync.OnceValue(func() []*Function {
	all := slices.Concat(numberFuncs(), stringFuncs(), patternFuncs(), listFuncs(), searchFuncs(),
		setFuncs(), mapFuncs(), sortFuncs(), encodingFuncs(), hashFuncs(), timeFuncs(), conversionFuncs(), commandFuncs())
	slices.SortFunc(all, func(a, b *Function) int { return strings.Compare(a.Name, b.Name) })
	return all
})

// Functions returns every function, sorted by name. Do not change them.
func Functions() []*Function { return functions() }

// Func returns the function of that name, or nil.
func Func(name string) *Function {
	i, ok := slices.BinarySearchFunc(functions(), name, func(f *Function, name string) int {
		return strings.Compare(f.Name, name)
	})
	if !ok {
		return nil
	}
	return functions()[i]
}

// Signature is the function's form, such as "join(separator string, lists ...list(string)) string".
func (f *Function) Signature() string {
	params := make([]string, len(f.Params))
	for i, p := range f.Params {
		switch {
		case p.Variadic:
			params[i] = p.Name + " ..." + p.Type.String()
		case p.Optional:
			params[i] = "[" + p.Name + " " + p.Type.String() + "]"
		default:
			params[i] = p.Name + " " + p.Type.String()
		}
	}
	return fmt.Sprintf("%s(%s) %s", f.Name, strings.Join(params, ", "), f.returns)
}

// Check returns the type of a call with arguments of the given types. If spread,
// the last argument is followed by "...". The error may be an [*ArgError].
func (f *Function) Check(args []*types.Type, spread bool) (*types.Type, error) {
	last := len(args) - 1
	counted := true
	if spread && last >= 0 {
		if t := args[last]; t.Kind != types.KindAny && !t.IsSequence() {
			return nil, argErrorf(last, "%s: only a list can be spread with \"...\", not %s", f.Name, t)
		}
		counted = args[last].Kind == types.KindTuple
		args = f.expand(args[:last], args[last])
	}
	if err := f.checkCount(len(args)); err != nil {
		return nil, err
	}
	for i, t := range args {
		if p := f.param(i); !typing.Assignable(t, p.Type) || t.Kind == types.KindNull && !p.nullable {
			return nil, f.wrapError(argErrorf(i, "want %s, got %s", p.Type, t), last)
		}
	}
	if f.resultType == nil || f.countMatters && !counted {
		return f.returns, nil
	}
	t, err := f.resultType(args)
	if err != nil {
		return nil, f.wrapError(err, last)
	}
	return t, nil
}

// expand appends the types of a spread list's elements. If their number is
// unknown, it supposes as many as the function needs.
func (f *Function) expand(args []*types.Type, list *types.Type) []*types.Type {
	if list.Kind == types.KindTuple {
		return slices.Concat(args, list.Elems)
	}
	elem := elemOf(list)
	if elem.Kind == types.KindTuple {
		elem = types.List(elemOf(elem))
	}
	return slices.Concat(args, slices.Repeat([]*types.Type{elem}, max(f.required()-len(args), 1)))
}

// Call applies the function. It converts the arguments itself, and gives an
// unknown result if one that it must read is unknown. The error may be an [*ArgError].
func (f *Function) Call(args []cty.Value) (cty.Value, error) {
	if err := f.checkCount(len(args)); err != nil {
		return cty.NilVal, err
	}
	if slices.ContainsFunc(args, func(v cty.Value) bool { return !v.IsKnown() || !f.shallow && !v.IsWhollyKnown() }) {
		return cty.DynamicVal, nil
	}
	converted := make([]cty.Value, len(args))
	for i, arg := range args {
		var err error
		converted[i], err = f.param(i).convert(arg)
		if err != nil {
			return cty.NilVal, f.wrapError(&ArgError{i, err}, i)
		}
	}
	v, err := f.impl(converted)
	if err != nil {
		return cty.NilVal, f.wrapError(err, len(args)-1)
	}
	return v, nil
}

func (p Param) convert(v cty.Value) (cty.Value, error) {
	if v.IsNull() && !p.nullable {
		return cty.NilVal, errors.New("must not be null")
	}
	// These need no copy, which keeps element and lookup quick on large collections.
	if p.Type == anyList && values.IsSequence(v) && (p.keepsSet || !v.Type().IsSetType()) || p.Type == anyMap && values.IsMapping(v) {
		return v, nil
	}
	v, err := values.Convert(v, p.Type)
	if err == nil && !p.nullable && p.Type.Elem != nil && p.Type.Elem != types.Any &&
		slices.ContainsFunc(v.AsValueSlice(), cty.Value.IsNull) {
		return cty.NilVal, errors.New("must not hold null")
	}
	return v, err
}

func (f *Function) param(i int) Param { return f.Params[min(i, len(f.Params)-1)] }

func (f *Function) required() int {
	if i := slices.IndexFunc(f.Params, func(p Param) bool { return p.Optional }); i >= 0 {
		return i
	}
	return len(f.Params)
}

func (f *Function) checkCount(n int) error {
	switch {
	case n < f.required():
		return fmt.Errorf("%s lacks its argument %q; its form is %s", f.Name, f.param(n).Name, f.Signature())
	case n > len(f.Params) && !f.param(n).Variadic:
		return fmt.Errorf("%s has too many arguments; its form is %s", f.Name, f.Signature())
	}
	return nil
}

// wrapError names the function, and the parameter if err is about an argument.
// Arguments past the last that was written came from spreading it.
func (f *Function) wrapError(err error, last int) error {
	if arg, ok := errors.AsType[function.ArgError](err); ok {
		err = &ArgError{arg.Index, errors.New(arg.Error())}
	}
	if arg, ok := errors.AsType[*ArgError](err); ok {
		return argErrorf(min(arg.Index, last), "argument %q of %s: %w", f.param(arg.Index).Name, f.Name, arg.Err)
	}
	if p, ok := errors.AsType[function.PanicError](err); ok {
		return fmt.Errorf("%s: %v", f.Name, p.Value) // without cty's stack trace
	}
	return fmt.Errorf("%s: %w", f.Name, err)
}
