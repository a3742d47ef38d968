// Package doctorcmd is the doctor command: a list of checks on this machine,
// each with what it found and how to fix what is wrong.
package doctorcmd

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"dzplan/cmd/internal/cli"
	"dzplan/cmd/internal/humanize"
	"dzplan/compiler"
	"dzplan/internal/safetext"
	"dzplan/runtime/local"
)

// A level is how much a finding matters.
type level string

// The levels, from the least.
const (
	levelOK      level = "ok"
	levelAbsent  level = "absent" // optional and not installed: a built-in backend, the sandbox, or Graphviz
	levelWarning level = "warning"
	levelError   level = "error"
)

func worse(a, b level) level {
	order := []level{levelOK, levelAbsent, levelWarning, levelError}
	return order[max(slices.Index(order, a), slices.Index(order, b))]
}

// A check is the result of checking one backend or tool.
type check struct {
	Name     string    `json:"name"`
	Level    level     `json:"level"`
	Found    string    `json:"found"`
	Findings []finding `json:"faults,omitempty"`
}

type finding struct {
	Level   level  `json:"level"`
	Problem string `json:"problem"`
	Remedy  string `json:"remedy"`
}

func (c *check) add(l level, problem, remedy string) {
	c.Level = worse(c.Level, l)
	c.Findings = append(c.Findings, finding{l, problem, remedy})
}

type report struct {
	Schema      string          `json:"schema"`
	OK          bool            `json:"ok"`
	Version     string          `json:"version"`
	Backends    []*backendCheck `json:"backends"`
	Checks      []*check        `json:"checks"`
	CrossFamily bool            `json:"cross_family"`
}

type doctor struct {
	project             string
	probe, json, strict bool
	timeout             cli.Duration

	host *local.Host
}

// New returns the doctor command.
func New() *cobra.Command {
	d := &doctor{}
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check the backends, credentials and tools on this machine",
		Long: `Doctor tells which backends are installed, at which version, with which credential
(never its value), and whether one family can review another's work. It also checks
git, the sandbox and Graphviz. It runs each vendor's CLI with --version, by the command
that dzplan.hcl gives it, and calls no model unless asked to by --probe.

The exit status is 1 if there is an error, and 0 if there are only warnings.`,
		Example: `  dzplan doctor
  dzplan doctor --probe
  dzplan doctor --strict --json`,
		Args: cli.Arguments(),
		RunE: func(cmd *cobra.Command, _ []string) error { return d.run(cmd) },
	}
	cli.ProjectFlag(cmd, &d.project)
	cmd.Flags().BoolVar(&d.probe, "probe", false,
		"make one small call to each backend that is installed, which may cost money")
	cmd.Flags().Var(&d.timeout, "timeout",
		"the longest `DURATION` that a program may take (default 20s, and 2m for a probe)")
	cmd.Flags().BoolVar(&d.strict, "strict", false, "exit with 1 after a warning too")
	cmd.Flags().BoolVar(&d.json, "json", false, "print the findings as one line of JSON")
	return cmd
}

func (d *doctor) run(cmd *cobra.Command) error {
	root, err := cli.ProjectRoot(d.project)
	if err != nil {
		return err
	}
	ctx, stop := cli.UntilSignal(cmd.Context())
	defer stop()
	r := d.runChecks(ctx, root)
	if ctx.Err() != nil {
		return cli.Exit(cli.InterruptedExit(ctx))
	}

	counts := r.count()
	r.OK = counts[levelError] == 0 && (!d.strict || counts[levelWarning] == 0)
	if d.json {
		err = safetext.WriteJSON(cmd.OutOrStdout(), r)
	} else {
		_, err = io.WriteString(cmd.OutOrStdout(), r.text())
	}
	if err == nil && !r.OK {
		return cli.Exit(cli.ExitFailed)
	}
	return err
}

func (d *doctor) runChecks(ctx context.Context, root string) *report {
	d.host = local.New(root, local.Options{})
	project, diagnostics := compiler.Project(compiler.Options{Project: root})
	statuses := d.host.Backends(project)
	backends := project.AllBackends()

	r := &report{
		Schema:   "dzplan-doctor/1",
		Version:  cli.Version(),
		Backends: make([]*backendCheck, len(backends)),
	}
	var waiting sync.WaitGroup
	for i, b := range backends {
		waiting.Go(func() { r.Backends[i] = d.checkBackend(ctx, b, statuses[b.Name]) })
	}
	r.Checks = []*check{checkProject(root, diagnostics), d.checkGit(ctx, root), d.checkSandbox(ctx, project), d.checkGraphviz(ctx)}
	waiting.Wait()

	var review *check
	review, r.CrossFamily = checkReview(r.Backends, project.SameFamily != "")
	r.Checks = append(r.Checks, review)
	return r
}

// withTimeout bounds a program's time: by --timeout, or else by byDefault.
func (d *doctor) withTimeout(ctx context.Context, byDefault time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, cmp.Or(time.Duration(d.timeout), byDefault))
}

func (r *report) all() (checks []*check) {
	for _, b := range r.Backends {
		checks = append(checks, &b.check)
	}
	return append(checks, r.Checks...)
}

func (r *report) count() map[level]int {
	counts := map[level]int{}
	for _, c := range r.all() {
		for _, f := range c.Findings {
			counts[f.Level]++
		}
	}
	return counts
}

func (r *report) text() string {
	var b strings.Builder
	checks := r.all()
	width := len(slices.MaxFunc(checks, func(a, b *check) int { return len(a.Name) - len(b.Name) }).Name)
	line := func(l level, name, text string) {
		fmt.Fprintln(&b, safetext.Line(fmt.Sprintf("%-7s  %-*s  %s", l, width, name, text)))
	}
	for i, c := range checks {
		if i == len(r.Backends) {
			b.WriteByte('\n')
		}
		line(c.Level, c.Name, c.Found)
		for _, f := range c.Findings {
			if f.Problem != c.Found {
				line("", "", f.Problem)
			}
			line("", "", "  fix: "+f.Remedy)
		}
	}
	counts := r.count()
	fmt.Fprintf(&b, "\n%s, %s\n",
		humanize.Plural(counts[levelError], "error"), humanize.Plural(counts[levelWarning], "warning"))
	return b.String()
}
