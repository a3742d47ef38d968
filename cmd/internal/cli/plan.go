package cli

import (
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler"
	"dzplan/compiler/ir"
	"dzplan/internal/spell"
	"dzplan/lang/diag"
	"dzplan/lint"
	"dzplan/lint/output"
	"dzplan/runtime/run"
	"dzplan/stdlib"
)

// A Plan is a plan that has been compiled, given its inputs, and linted.
type Plan struct {
	Program     *ir.Program          // nil or Partial if it did not compile
	Inputs      map[string]cty.Value // those that were given; no defaults and no secrets
	Answers     []run.Answer
	Report      *lint.Report // nil if Program is
	Diagnostics diag.List    // the compiler's and lint's, in source order
}

// Load compiles and checks the plan at path. Problems in the plan are diagnostics;
// the error is for a problem in the command line.
func (r Request) Load(path string) (*Plan, error) {
	if err := CheckPlanPath(path); err != nil {
		return nil, err
	}
	return r.Lint(r.Compile(path))
}

// Compile is the first half of [Request.Load].
func (r Request) Compile(path string) *compiler.Analysis {
	return compiler.Analyze(path, compiler.Options{Project: r.Root, Confined: CurrentToolCall() != nil})
}

// Lint is the second half of [Request.Load].
func (r Request) Lint(compiled *compiler.Analysis) (*Plan, error) {
	if compiled.Program == nil {
		return &Plan{Diagnostics: compiled.Diagnostics}, nil
	}
	plan, err := r.check(compiled.Program, map[string]cty.Value{}, false)
	if err != nil {
		return nil, err
	}
	plan.Diagnostics = slices.Concat(compiled.Diagnostics, plan.Diagnostics).Sorted()
	return plan, nil
}

// Check lints the program of a run that has started, whose inputs cannot change.
func (r Request) Check(program *ir.Program, inputs map[string]cty.Value) (*Plan, error) {
	return r.check(program, maps.Collect(maps.All(inputs)), true)
}

func (r Request) check(program *ir.Program, inputs map[string]cty.Value, pinned bool) (*Plan, error) {
	others, err := bindInputs(program.Plan, r.Args, inputs, pinned)
	if err != nil {
		return nil, err
	}
	report := lint.Check(program, lint.Options{
		Inputs: inputs, Models: r.Models, AllowSameFamily: r.AllowSameFamily, Sandbox: r.Sandbox,
		Calls: r.Calls, USD: r.USD, Time: r.Time, StageTimeout: r.StageTimeout, Explain: r.Explain,
	})
	plan := &Plan{Program: program, Inputs: inputs, Report: report, Diagnostics: report.Diagnostics}
	if program.Partial {
		return plan, nil // what a flag names may be what did not compile
	}
	if report.ModelError != nil {
		return nil, &ExitError{Code: ExitUsage, Err: ModelFlagError(report.ModelError)}
	}
	plan.Answers, err = bindAnswers(program.Plan, others, report.Pauses)
	if err != nil {
		return nil, err
	}
	return plan, nil
}

// Narrow returns the request without the arguments and models that name nothing
// in the program, for flags that are given to several plans at once.
func (r Request) Narrow(program *ir.Program) Request {
	if program == nil || len(r.Args)+len(r.Models) == 0 {
		return r
	}
	report := lint.Check(program, lint.Options{})
	r.Args = slices.DeleteFunc(slices.Clone(r.Args), func(a Arg) bool {
		return inputNamed(program.Plan, a.Name) == nil && len(pausesNamed(report.Pauses, a.Name)) == 0
	})
	r.Models = slices.DeleteFunc(slices.Clone(r.Models), func(o ir.Override) bool {
		return !slices.ContainsFunc(report.Dispatches, func(d lint.Dispatch) bool {
			return o.Stage.Match(d.Address, d.Name) || o.Stage.Inside(d.Address, d.Name)
		})
	})
	return r
}

// RequireInputs names the inputs that a run needs and was not given.
func (p *Plan) RequireInputs() error {
	if p.Program == nil || p.Program.Partial {
		return nil
	}
	var lines []string
	for _, in := range p.Program.Plan.Inputs {
		if _, given := p.Inputs[in.Name]; !given && in.Default == nil && !in.Secret {
			lines = append(lines, strings.TrimRight("  --arg "+in.Name+"=<"+in.Type.String()+">  "+in.Description, " "))
		}
	}
	if lines == nil {
		return nil
	}
	return Usagef("plan %q needs input that was not given:\n%s", p.Program.Plan.Name, strings.Join(lines, "\n"))
}

// PrintDiagnostics writes diagnostics to a command's error stream.
func PrintDiagnostics(w io.Writer, diags diag.List) {
	// A failure to write to the error stream cannot be reported.
	_ = output.Write(w, diags, output.Options{Format: output.Text, Colour: Colour(w)})
}

// IsBuiltin reports whether path names a built-in plan, as std/NAME does.
func IsBuiltin(path string) bool {
	return strings.HasPrefix(path, stdlib.PlanPrefix) && filepath.Ext(path) == ""
}

// CheckPlanPath returns a usage error if path is neither a file nor a built-in plan.
func CheckPlanPath(path string) error {
	if err := CurrentToolCall().CheckPath(path); err != nil && !IsBuiltin(path) {
		return err
	}
	info, err := os.Stat(path)
	switch {
	case IsBuiltin(path):
		return nil
	case err != nil && strings.Contains(path, "*"): // Windows has another error for such a name
		return Usagef("there is no file %q; dzplan expands no pattern, so name a file or, to lint, a directory", path)
	case errors.Is(err, os.ErrNotExist):
		var names []string
		entries, _ := os.ReadDir(filepath.Dir(path)) // without them there is just no suggestion
		for _, entry := range entries {
			names = append(names, entry.Name())
		}
		if near := spell.Closest(filepath.Base(path), names); near != "" {
			return Usagef("there is no file %q; did you mean %q?", path, filepath.Join(filepath.Dir(path), near))
		}
		return Usagef("there is no file %q", path)
	case err != nil:
		return Usagef("%s: %w", path, withoutPath(err))
	case info.IsDir():
		return Usagef("%s is a directory; name one plan", path)
	}
	return nil
}
