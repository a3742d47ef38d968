package mcpcmd

import (
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"

	"github.com/spf13/cobra"

	"dzplan/cmd/internal/cli"
	"dzplan/cmd/internal/humanize"
	"dzplan/compiler/ir"
	"dzplan/internal/safetext"
	"dzplan/internal/schema"
	"dzplan/internal/values"
	"dzplan/stdlib"
)

// newPlans returns the command behind the plans tool.
func newPlans() *cobra.Command {
	var project string
	cmd := &cobra.Command{
		Use:    "plans [PLAN]",
		Hidden: true,
		Args:   cli.Arguments("[PLAN]"),
		RunE: func(cmd *cobra.Command, args []string) error {
			root, err := cli.ProjectRoot(project)
			if err != nil {
				return err
			}
			request := cli.Request{Root: root}
			if len(args) == 0 {
				listPlans(cmd.OutOrStdout(), request)
				return nil
			}
			if err := cli.CheckPlanPath(args[0]); err != nil {
				return err
			}
			compiled := request.Compile(args[0])
			if compiled.Program == nil || compiled.Program.Partial {
				cli.PrintDiagnostics(cmd.ErrOrStderr(), compiled.Diagnostics)
				return cli.Exit(cli.ExitFailed)
			}
			inputs, err := inputsOf(compiled.Program.Plan)
			if err != nil {
				return err
			}
			return safetext.WriteJSON(cmd.OutOrStdout(), inputs)
		},
	}
	cli.ProjectFlag(cmd, &project)
	return cmd
}

func listPlans(w io.Writer, request cli.Request) {
	for _, path := range append(cli.ProjectPlans("."), stdlib.PlanSources()...) {
		about := "(it has errors; see lint)"
		if program := request.Compile(path).Program; program != nil && !program.Partial {
			about = humanize.FirstLine(program.Plan.Description)
		}
		fmt.Fprintln(w, safetext.Line(humanize.Join(": ", filepath.ToSlash(path), about)))
	}
}

// An inputsSchema is the JSON Schema of a plan's inputs.
type inputsSchema struct {
	Description string                 `json:"description,omitempty"`
	Type        string                 `json:"type"`
	Properties  map[string]inputSchema `json:"properties"`
	Required    []string               `json:"required,omitempty"`
	Additional  bool                   `json:"additionalProperties"`
}

// An inputSchema has the keywords for an input's type, and its description and default.
type inputSchema map[string]json.RawMessage

func inputsOf(plan *ir.Plan) (inputsSchema, error) {
	s := inputsSchema{Description: plan.Description, Type: "object", Properties: map[string]inputSchema{}}
	for _, in := range plan.Inputs {
		if in.Secret { // it comes from the server's environment
			continue
		}
		var property inputSchema
		err := json.Unmarshal(schema.Plain.Of(in.Type), &property)
		if err == nil && in.Description != "" {
			property["description"], err = json.Marshal(in.Description)
		}
		if err == nil && in.Default != nil && !in.Default.Value.IsNull() {
			property["default"], err = values.Encode(in.Default.Value)
		}
		if err != nil {
			return s, fmt.Errorf("input %q: %w", in.Name, err)
		}
		if in.Default == nil {
			s.Required = append(s.Required, in.Name)
		}
		s.Properties[in.Name] = property
	}
	return s, nil
}
