package stdlib

import (
	"github.com/zclconf/go-cty/cty"

	"dzplan/internal/types"
	"dzplan/internal/values"
)

func commandFuncs() []*Function {
	return []*Function{
		{
			Name: "shell", Doc: "The command that runs a script with `sh -c`. Lint refuses a script that holds a stage's text.",
			Params: []Param{textParam("script")}, returns: texts,
			impl: func(args []cty.Value) (cty.Value, error) {
				return stringsVal(values.ShellCommand(args[0].AsString())), nil
			},
		},
		{
			Name: "commandline", Doc: "A command as a person would type it, for a prompt or a message.",
			Params: []Param{param("command", texts)}, returns: types.String,
			impl: func(args []cty.Value) (cty.Value, error) {
				return cty.StringVal(values.CommandLine(stringsOf(args[0]))), nil
			},
		},
	}
}
