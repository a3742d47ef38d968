package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"dzplan/cmd/internal/cli"
	"dzplan/compiler/ir"
	"dzplan/internal/sourcetext"
	"dzplan/internal/spell"
	"dzplan/lang/diag"
	"dzplan/lint"
	"dzplan/render"
	"dzplan/runtime/local"
)

type renderFlags struct {
	cli.PlanFlags
	format, file, runID string
	expand              bool
}

func newRender() *cobra.Command {
	var flags renderFlags
	cmd := &cobra.Command{
		Use:   "render [PLAN]",
		Short: "Draw a plan, or a run of it",
		Long: `Draw a plan: containers as groups, kinds by shape, model families by colour, and
the path that breaks an invariant in red. With --run, draw the plan that the run
has pinned, coloured by how each stage came out.

The formats svg, png and html need Graphviz's dot.`,
		Example: `  dzplan render fix.plan.hcl
  dzplan render fix.plan.hcl --format mermaid
  dzplan render --run fix-3a9c -o run.svg`,
		Args: cli.Arguments("[PLAN]"),
		RunE: flags.render,
	}
	flags.Register(cmd)
	cmd.Flags().StringVar(&flags.format, "format", "",
		"the `FORMAT`: text, mermaid, dot, svg, png or html (default: by the extension of -o, else text)")
	cmd.Flags().StringVarP(&flags.file, "output", "o", "", "write to this `FILE`")
	cmd.Flags().StringVar(&flags.runID, "run", "", "colour the stages by their outcome in the run with this `ID`")
	cmd.Flags().BoolVar(&flags.expand, "expand", false, "draw the stages inside calls of std/ plans")
	cli.CompleteWith(cmd, "format", renderFormats())
	return cmd
}

func (f *renderFlags) render(cmd *cobra.Command, args []string) error {
	out := cmd.OutOrStdout()
	format, err := f.chooseFormat()
	if err != nil {
		return err
	}
	if ext := sourcetext.Ext(f.file); ext == ".hcl" || ext == ".cue" || cli.IsPlanName(f.file) {
		return cli.Usagef("-o %s would write the diagram over a plan's source; name another file, such as plan.svg",
			f.file)
	}
	if format == render.PNG && f.file == "" && cli.IsTerminal(out) {
		return cli.Usagef("cannot write a PNG to a terminal; add -o FILE")
	}
	options := render.Options{Format: format, Expand: f.expand, Colour: f.file == "" && cli.Colour(out)}
	program, err := f.subject(cmd, args, &options)
	if err != nil {
		return err
	}
	if f.file == "" {
		return render.Write(cmd.Context(), out, program, options)
	}
	var picture bytes.Buffer // so that a failure leaves the file as it was
	if err := render.Write(cmd.Context(), &picture, program, options); err != nil {
		return err
	}
	if err := os.WriteFile(f.file, picture.Bytes(), 0o666); err != nil {
		return fmt.Errorf("cannot write %s: %w", f.file, errors.Unwrap(err))
	}
	return nil
}

func renderFormats() (names []string) {
	for _, format := range render.Formats() {
		names = append(names, string(format))
	}
	return names
}

func (f *renderFlags) chooseFormat() (render.Format, error) {
	names := renderFormats()
	switch extension := strings.TrimPrefix(sourcetext.Ext(f.file), "."); {
	case slices.Contains(names, f.format):
		return render.Format(f.format), nil
	case f.format != "":
		return "", cli.Usagef("there is no format %q; %s", f.format, spell.Hint(f.format, names))
	case slices.Contains(names, extension):
		return render.Format(extension), nil
	case extension == "mmd":
		return render.Mermaid, nil
	case extension == "gv":
		return render.DOT, nil
	}
	return render.Text, nil
}

// subject returns the program to draw, and adds to options how it is run.
func (f *renderFlags) subject(cmd *cobra.Command, args []string, options *render.Options) (*ir.Program, error) {
	request, err := f.Request()
	if err != nil {
		return nil, err
	}
	if f.runID != "" {
		options.Run, err = local.New(request.Root, local.Options{}).Inspect(f.runID)
		if err != nil {
			return nil, &cli.ExitError{Code: cli.ExitUsage, Err: err}
		}
		options.Lint = cli.LintOptionsOf(options.Run)
		return options.Run.Program, nil
	}
	if len(args) == 0 {
		return nil, cli.Usagef("name a plan, or a run with --run")
	}
	plan, err := request.Load(args[0])
	if err != nil {
		return nil, err
	}
	// A plan that compiles is drawn even if it is unsafe: the picture may show why.
	errs := slices.DeleteFunc(plan.Diagnostics, func(d diag.Diagnostic) bool { return d.Severity != diag.Error })
	cli.PrintDiagnostics(cmd.ErrOrStderr(), errs)
	if plan.Program == nil || plan.Program.Partial {
		return nil, cli.Exit(cli.ExitFailed)
	}
	options.Lint = lint.Options{Inputs: plan.Inputs, Models: request.Models, AllowSameFamily: request.AllowSameFamily}
	return plan.Program, nil
}
