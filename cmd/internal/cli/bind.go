package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/spell"
	"dzplan/internal/values"
	"dzplan/lang/types"
	"dzplan/lint"
	"dzplan/runtime/run"
)

// bindInputs adds the arguments that name inputs to bound, and returns the others.
// If the inputs are pinned, an argument may only repeat a bound value.
func bindInputs(plan *ir.Plan, args []Arg, bound map[string]cty.Value, pinned bool) (others []Arg, err error) {
	for _, arg := range args {
		in := inputNamed(plan, arg.Name)
		if in == nil {
			others = append(others, arg)
			continue
		}
		if in.Secret {
			return nil, Usagef("input %q is secret, and other programs can read a command line; set %s instead",
				in.Name, secretVariable(in.Name))
		}
		value, err := arg.value(in.Type)
		if err != nil {
			return nil, Usagef("input %q: %w", in.Name, err)
		}
		if !pinned {
			bound[in.Name] = value
			continue
		}
		was, given := bound[in.Name]
		if !given && in.Default != nil {
			was, given = in.Default.Value, true
		}
		if !given || !values.Same(was, value) {
			detail := fmt.Sprintf("input %q was fixed when the run started; to change it, start a new run", in.Name)
			return nil, &run.Failure{Reason: run.StaleInputRefused, Detail: detail}
		}
	}
	return others, nil
}

func (a Arg) value(t *types.Type) (cty.Value, error) {
	if a.FromTool && t.Command && strings.HasPrefix(a.Text, `"`) {
		line, err := a.value(types.String)
		if err != nil {
			return cty.NilVal, err
		}
		return values.Convert(line, t)
	}
	if a.FromTool && t.Command && !strings.HasPrefix(a.Text, "[") {
		return cty.NilVal, errors.New("want a command: a list of strings, or one command line")
	}
	if !a.FromTool || t.Kind == types.KindAny || t.IsSequence() || t.IsMapping() {
		return values.ParseArg(t, a.Text) // which reads those types as JSON
	}
	v, err := values.Decode(t, []byte(a.Text))
	if err == nil && v.IsNull() {
		err = fmt.Errorf("want %s, got null", t)
	}
	return v, err
}

func secretVariable(input string) string {
	return "DZPLAN_INPUT_" + strings.ToUpper(strings.ReplaceAll(input, "-", "_"))
}

func bindAnswers(plan *ir.Plan, args []Arg, pauses []lint.Pause) ([]run.Answer, error) {
	var answers []run.Answer
	for _, arg := range args {
		named := pausesNamed(pauses, arg.Name)
		if len(named) == 0 {
			return nil, unknownArg(plan, arg.Name, pauses)
		}
		if arg.FromTool {
			return nil, Usagef("%q is a pause, which only a person can answer; leave it out, and the run will ask", arg.Name)
		}
		for _, pause := range named {
			if _, err := values.ParseArg(pause.Answer, arg.Text); err != nil {
				return nil, Usagef("the answer to pause %q: %w", pause.Name, err)
			}
		}
		answers = append(answers, run.Answer{Pause: ir.Pattern(arg.Name), Text: arg.Text})
	}
	return answers, nil
}

func unknownArg(plan *ir.Plan, name string, pauses []lint.Pause) error {
	var known []string
	for _, in := range plan.Inputs {
		known = append(known, in.Name)
	}
	for _, pause := range pauses {
		known = append(known, pause.Name)
	}
	hint := spell.Hint(name, known)
	if hint == "" {
		hint = "it takes none"
	}
	return Usagef("plan %q has no input or pause %q; %s", plan.Name, name, hint)
}

func inputNamed(plan *ir.Plan, name string) *ir.Input {
	if i := slices.IndexFunc(plan.Inputs, func(in *ir.Input) bool { return in.Name == name }); i >= 0 {
		return plan.Inputs[i]
	}
	return nil
}

func pausesNamed(pauses []lint.Pause, name string) []lint.Pause {
	return slices.DeleteFunc(slices.Clone(pauses), func(p lint.Pause) bool {
		return !ir.Pattern(name).Match(p.Address, p.Name)
	})
}
