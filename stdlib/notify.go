package stdlib

import (
	"github.com/zclconf/go-cty/cty"

	"dzplan/internal/kind"
	"dzplan/internal/types"
)

func notifyBlock() *Block {
	usual := []cty.Value{cty.StringVal("paused"), cty.StringVal("failed"), cty.StringVal("completed")}
	attrs := []Attr{
		kind.NotEmpty.On(Attr{
			Name: "on", Type: types.List(types.Enum("paused", "failed", "completed", "interrupted")), Default: cty.ListVal(usual),
			Doc: "The events to report.",
		}),
		kind.Argv.On(Attr{
			Name: "command", Type: texts, Required: true,
			Doc: "The program and its arguments. It runs in the project, with the event as JSON on standard input.",
		}),
		kind.Variables.On(Attr{Name: "env", Type: types.Map(types.String), Doc: "Variables to set."}),
		kind.VariableNames.On(Attr{Name: "pass_env", Type: texts, Doc: "Variables to pass on from dzplan's own environment."}),
		{Name: "timeout", Form: Duration, Type: types.String, Default: cty.StringVal("30s"), Doc: "The longest that it may take."},
	}
	for i := range attrs {
		attrs[i].Phase = Constant
	}
	return &Block{
		Type: "notify", Named: true, Attrs: attrs,
		Doc: "Runs a program when a run pauses or ends. It never changes the outcome.",
	}
}
