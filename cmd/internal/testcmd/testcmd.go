// Package testcmd implements `dzplan test`: it finds test files, runs them with
// package plantest, and prints the results.
package testcmd

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"dzplan/admit"
	"dzplan/cmd/internal/cli"
	"dzplan/compiler"
	"dzplan/internal/ruleid"
	"dzplan/internal/sourcetext"
	"dzplan/internal/userfile"
	"dzplan/lang/diag"
	"dzplan/lint"
	"dzplan/runtime/plantest"
	"dzplan/runtime/run"
)

const suffix = ".test.hcl"

type command struct {
	project, junit, only string
	verbose              bool

	request cli.Request
	chosen  func(name string) bool
	plans   map[string]*plan // by path
	tested  []*plan          // in order of first use
}

// A plan is compiled once, however many tests it has.
type plan struct {
	*compiler.Analysis
	path    string
	reached map[string]bool // by qualified name
	linted  []lintRun
}

// A lintRun is what lint reported for one set of options.
type lintRun struct {
	options lint.Options
	report  *lint.Report
}

// A suite is one test file and how its tests went.
type suite struct {
	file  string
	cases []testCase
}

type testCase struct {
	name string // "" stands for a file that could not be read
	line int
	took time.Duration
	plantest.Result
}

// New returns the command.
func New() *cobra.Command {
	var c command
	cmd := &cobra.Command{
		Use:   "test [PATH...]",
		Short: "Run plans' tests, with scripted models and commands",
		Long: `Run plans' tests on the real engine, in virtual time. No agent or command is started.

A directory (by default this one) is searched for *.test.hcl. Naming a plan runs the
tests of the same name beside it.

The exit status is 0 if all passed, 1 if a test failed, and 2 for a bad command line,
an invalid test or plan, or if no test is found.`,
		Example: `  dzplan test
  dzplan test fix.test.hcl --run "gives up" --verbose
  dzplan test --junit report.xml`,
		RunE: c.run,
	}
	cli.ProjectFlag(cmd, &c.project)
	cmd.Flags().StringVar(&c.only, "run", "",
		"run only the tests whose names contain `NAME`, or match it as a regular expression")
	cmd.Flags().StringVar(&c.junit, "junit", "", "also write the results to `FILE` as JUnit XML")
	cmd.Flags().BoolVarP(&c.verbose, "verbose", "v", false, "show how each stage of each test ended")
	return cmd
}

func (c *command) run(cmd *cobra.Command, paths []string) (err error) {
	c.request.Root, err = cli.ProjectRoot(c.project)
	if err != nil {
		return err
	}
	re, _ := regexp.Compile(c.only) // a name need not be a regular expression
	c.chosen = func(name string) bool { return strings.Contains(name, c.only) || re != nil && re.MatchString(name) }
	c.plans = map[string]*plan{}
	files, err := testFiles(paths)
	if err != nil {
		return err
	}
	out := &printer{w: cmd.OutOrStdout(), verbose: c.verbose}
	var suites []suite
	for _, file := range files {
		if s := c.runFile(file); len(s.cases) > 0 {
			suites = append(suites, s)
			out.suite(s)
		}
	}
	if c.junit != "" {
		if err := os.WriteFile(c.junit, junit(suites), 0o666); err != nil {
			return cli.Usagef("--junit: %w", err)
		}
	}
	if suites == nil {
		return cli.Usagef("no test's name matches --run %q", c.only)
	}
	total := count(suites...)
	out.summary(c.tested, total)
	switch {
	case total.Errors > 0:
		return cli.Exit(cli.ExitUsage)
	case total.Failures > 0:
		return cli.Exit(cli.ExitFailed)
	}
	return nil
}

// testFiles returns the files that the paths stand for. Each must have some.
func testFiles(paths []string) (files []string, err error) {
	if len(paths) == 0 {
		paths = []string{"."}
	}
	for _, path := range paths {
		if cli.IsPlanName(path) {
			path = stemOf(path, ".plan") + suffix
		}
		found := []string{filepath.Clean(path)}
		switch info, err := os.Stat(path); {
		case errors.Is(err, fs.ErrNotExist):
			return nil, cli.Usagef("there is no file or directory %q", path)
		case err != nil:
			return nil, cli.Usagef("%w", err)
		case info.IsDir():
			found, err = cli.FindFiles(path, cli.IsTestName)
			if err != nil {
				return nil, err
			}
			if len(found) == 0 {
				return nil, cli.Usagef("there is no *%s in or below %q; `dzplan init` writes a plan and its test",
					suffix, path)
			}
		case !info.Mode().IsRegular() || sourcetext.Ext(path) != ".hcl":
			return nil, cli.Usagef("%s is not a test file, a plan or a directory", path)
		}
		files = append(files, found...)
	}
	slices.Sort(files)
	return slices.Compact(files), nil
}

func (c *command) runFile(file string) suite {
	s := suite{file: file}
	tests, diags := parse(file)
	if diags != nil {
		s.cases = []testCase{{Result: plantest.Result{Errors: diags}}}
	}
	for _, t := range tests {
		if c.chosen(t.Name) {
			began := time.Now()
			result := c.runTest(file, t)
			s.cases = append(s.cases, testCase{t.Name, t.Range.Start.Line, time.Since(began), result})
		}
	}
	return s
}

func parse(name string) ([]*plantest.Test, diag.List) {
	var source []byte
	err := cli.CurrentToolCall().CheckPath(name)
	if err == nil {
		source, err = userfile.Read(name)
	}
	if err != nil {
		return nil, diag.List{diag.Errorf(ruleid.Syntax, diag.Range{File: name}, "%v", err)}
	}
	return plantest.Parse(name, source)
}

func (c *command) runTest(file string, t *plantest.Test) plantest.Result {
	path, err := planOf(file, t.Plan)
	if err != nil {
		d := diag.Errorf(ruleid.UnknownReference, t.Range, "%v", err).
			WithFix(`name the plan, as in plan = "fix.plan.hcl" or plan = "std/race"`)
		return plantest.Result{Errors: diag.List{d}}
	}
	p := c.plans[path]
	if p == nil {
		p = &plan{Analysis: c.request.Compile(path), path: path, reached: map[string]bool{}}
		c.plans[path] = p
	}
	if p.Program == nil || p.Program.Partial {
		return plantest.Result{Errors: p.Diagnostics}
	}
	t.Admit = admit.Plan
	result := t.Run(p.Program, p.preflight)
	if result.Errors == nil && !slices.Contains(c.tested, p) {
		c.tested = append(c.tested, p)
	}
	for _, step := range result.Trace {
		p.reached[step.Name] = p.reached[step.Name] || step.State != "skipped"
	}
	return result
}

// planOf returns the plan that a test in file names, or else the file's sibling.
func planOf(file, named string) (string, error) {
	if named != "" {
		if !cli.IsBuiltin(named) && !filepath.IsAbs(named) {
			named = filepath.Join(filepath.Dir(file), named)
		}
		return named, cli.CheckPlanPath(named)
	}
	var siblings []string
	stem := stemOf(file, ".test")
	for _, extension := range []string{".plan.hcl", ".plan.cue", ".plan.json"} {
		if _, err := os.Stat(stem + extension); err == nil {
			siblings = append(siblings, stem+extension)
		}
	}
	switch len(siblings) {
	case 0:
		return "", errors.New("the test names no plan, and there is no " + stem + ".plan.hcl")
	case 1:
		return siblings[0], nil
	}
	return "", errors.New("the test could be for " + strings.Join(siblings, " or "))
}

// stemOf returns a path without its extension, and without the role before that.
func stemOf(path, role string) string {
	path = strings.TrimSuffix(path, filepath.Ext(path))
	if sourcetext.HasSuffix(path, role) {
		return path[:len(path)-len(role)]
	}
	return path
}

// check lints the plan once for each set of options. Lint takes longer than a simulated
// run, and many tests of a plan have the same inputs.
func (p *plan) check(options lint.Options) *lint.Report {
	for _, earlier := range p.linted {
		if reflect.DeepEqual(earlier.options, options) {
			return earlier.report
		}
	}
	report := lint.Check(p.Program, options)
	p.linted = append(p.linted, lintRun{options, report})
	return report
}

// preflight refuses what `dzplan run` would.
func (p *plan) preflight(s plantest.Start) (*run.Failure, diag.List) {
	report := p.check(lint.Options{
		Inputs: s.Inputs, Models: s.Settings.Models, AllowSameFamily: s.Settings.AllowSameFamily, Calls: s.Settings.Calls,
	})
	if report.ModelError != nil {
		return &run.Failure{Reason: run.BadUsage, Detail: cli.ModelFlagError(report.ModelError).Error()}, nil
	}
	errs := slices.DeleteFunc(slices.Clone(report.Diagnostics), func(d diag.Diagnostic) bool { return d.Severity != diag.Error })
	if len(errs) > 0 {
		var lines []string
		for _, d := range errs {
			lines = append(lines, d.String())
		}
		return &run.Failure{Reason: run.PlanInvalid, Detail: strings.Join(lines, "\n")}, errs
	}
	for _, d := range report.Dispatches {
		if cli.LacksBackend(d, s.Backends) {
			return &run.Failure{
				Reason: run.NoRouteInstalled, Stage: d.Address, Detail: "no backend is installed for " + d.Name,
			}, nil
		}
	}
	return nil, nil
}
