package engine

import (
	"maps"
	"reflect"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"dzplan/internal/kind"
	"dzplan/runtime/run"
)

// An implementation is what a stage kind does at run time.
type implementation struct {
	args   reflect.Type // a struct; see [bindArgs]
	run    func(*task) error
	fields fieldFuncs
}

// fieldFuncs work out the fields that a kind gives, by name. Each reads the
// task's recorded result alone, so that a resumed run sees what the first did.
type fieldFuncs map[string]func(*task) (cty.Value, error)

var implementations = map[kind.Name]implementation{}

// register says what a kind does. Its run function gets the evaluated
// attributes, and must see to it that the task ends. A test checks the struct
// of arguments and the fields against the kind's definition.
func register[Args any](name kind.Name, run func(*task, Args), fields fieldFuncs) {
	implementations[name] = implementation{
		args:   reflect.TypeFor[Args](),
		fields: fields,
		run: func(t *task) error {
			var args Args
			if err := t.bindArgs(reflect.ValueOf(&args).Elem()); err != nil {
				return err
			}
			if failure := t.checkLimits(); failure != nil {
				return failure
			}
			run(t, args)
			return nil
		},
	}
}

// A Signature is what a kind's implementation takes and gives.
type Signature struct {
	Args   map[string]reflect.StructField // by attribute
	Fields []string
}

// Signatures describes each implemented kind, for comparison with its definition.
func Signatures() map[kind.Name]Signature {
	all := map[kind.Name]Signature{}
	for name, impl := range implementations {
		all[name] = Signature{Args: argFields(impl.args), Fields: slices.Sorted(maps.Keys(impl.fields))}
	}
	return all
}

// run hands a task that is not skipped to its kind.
func (t *task) run() {
	impl, ok := implementations[t.stage.Kind]
	if !ok {
		t.fail(run.Failf(run.HostFailed, "this dzplan cannot run a stage of the kind %q", t.stage.Kind))
		return
	}
	if t.traits().CallsModel {
		t.engine.modelTasks = append(t.engine.modelTasks, t)
	}
	if err := impl.run(t); err != nil {
		t.fail(failureOf(err))
	}
}
