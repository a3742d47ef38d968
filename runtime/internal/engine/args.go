package engine

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/glob"
	"dzplan/internal/kind"
	"dzplan/internal/values"
	"dzplan/lang/types"
	"dzplan/runtime/run"
	"dzplan/stdlib"
)

// args are a task's attributes, evaluated and checked against their
// definitions, so that reading one cannot fail. An absent one reads as zero.
type args map[string]cty.Value

// evaluate works out the task's attributes and its key.
func (t *task) evaluate() error {
	if t.stage.Kind == stdlib.Gate {
		return nil // its message may make sense only if it fails
	}
	t.args = args{}
	for _, attr := range stdlib.Lookup(t.stage.Kind).Attrs {
		expr := t.stage.Attrs[attr.Name]
		if expr == nil || attr.Phase == stdlib.Inside || saysNothingOfTheWork(attr.Name) {
			continue
		}
		v, err := t.frame.attribute(attr, expr)
		if err != nil {
			return err
		}
		if !v.IsNull() {
			t.args[attr.Name] = v
		}
	}
	t.key = t.digest(func(string) bool { return true })
	return nil
}

// digest sums the chosen attributes, with the stage's kind, edges and type.
// It is stored, so a change here makes resumed runs repeat their stages.
func (t *task) digest(chosen func(attr string) bool) string {
	text := fmt.Appendln(nil, t.stage.Kind)
	for _, name := range slices.Sorted(maps.Keys(t.args)) {
		if chosen(name) {
			encoded, _ := values.Encode(t.args[name]) // an infinity, which alone has no JSON, sums as nothing
			text = fmt.Appendf(text, "%s=%s\n", name, encoded)
		}
	}
	for _, refs := range [][]ir.Ref{t.stage.After, t.stage.WaitFor, t.stage.Of} {
		for _, ref := range refs {
			text = fmt.Appendf(text, "%s,", ref.Name)
		}
		text = append(text, '\n')
	}
	if t.stage.Type != nil {
		encoded, _ := json.Marshal(t.stage.Type) // it was read from JSON, or will be stored so
		text = append(text, encoded...)
	}
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:12])
}

func saysNothingOfTheWork(attr string) bool {
	return attr == "when" || attr == "description" || attr == "tags" || attr == "allow_failure"
}

// attribute evaluates one attribute. Null stands for its default.
func (f *frame) attribute(attr stdlib.Attr, expr *ir.Expr) (cty.Value, error) {
	v, err := f.eval(expr)
	if err != nil {
		return v, err
	}
	if v.IsNull() && attr.Default != cty.NilVal {
		v = attr.Default
	}
	if v, err = conform(attr, v); err != nil {
		if _, named := errors.AsType[*run.Failure](err); !named {
			err = fmt.Errorf("`%s`: %w", attr.Name, err)
		}
		return v, &ir.EvalError{Range: expr.Range, Err: err}
	}
	return v, nil
}

func conform(attr stdlib.Attr, v cty.Value) (cty.Value, error) {
	if v.IsNull() {
		if attr.Required {
			return v, errors.New("it is null")
		}
		return v, nil
	}
	want := attr.Type
	if attr.OneOrMany {
		if want = types.List(want); !v.CanIterateElements() {
			v = cty.TupleVal([]cty.Value{v})
		}
	}
	v, err := values.Convert(v, want)
	if err != nil {
		return v, err
	}
	if want.Elem != nil {
		for _, elem := range v.AsValueSlice() {
			if elem.IsNull() {
				return v, errors.New("it holds a null")
			}
		}
	}
	return v, checkForm(attr, v)
}

func checkForm(attr stdlib.Attr, v cty.Value) error {
	if check := kind.ValidatorOf(&attr); check != nil {
		if faults := check(v); len(faults) > 0 {
			return run.Failf(run.BadValue, "`%s` %s; %s", attr.Name, faults[0].Problem, faults[0].Fix)
		}
	}
	if attr.Form == stdlib.Globs {
		for _, pattern := range v.AsValueSlice() {
			if err := glob.Check(pattern.AsString()); err != nil {
				return run.Failf(run.PathEscape, "`%s`: %v", attr.Name, err)
			}
		}
	}
	return nil
}

func number(v cty.Value) float64 {
	n, _ := v.AsBigFloat().Float64()
	return n
}

func (a args) has(name string) bool {
	_, ok := a[name]
	return ok
}

func (a args) flag(name string) bool { return a.has(name) && a[name].True() }

func (a args) number(name string) float64 {
	if !a.has(name) {
		return 0
	}
	return number(a[name])
}

func (a args) count(name string) int { return int(min(a.number(name), math.MaxInt32)) }

func (a args) text(name string) string {
	if !a.has(name) {
		return ""
	}
	return a[name].AsString()
}

func (a args) duration(name string) time.Duration {
	d, _ := time.ParseDuration(a.text(name))
	return d
}

func (a args) list(name string) []cty.Value {
	if !a.has(name) {
		return nil
	}
	return a[name].AsValueSlice()
}

// texts is nil only if the attribute is absent.
func (a args) texts(name string) []string {
	if !a.has(name) {
		return nil
	}
	texts := []string{}
	for _, v := range a.list(name) {
		texts = append(texts, v.AsString())
	}
	return texts
}

func (a args) textMap(name string) map[string]string {
	if !a.has(name) {
		return nil
	}
	texts := map[string]string{}
	for key, v := range a[name].AsValueMap() {
		texts[key] = v.AsString()
	}
	return texts
}
