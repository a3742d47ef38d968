// Package reviewcmd implements the review and debt commands. Each review that they
// ask for is an ordinary run of std/review.
package reviewcmd

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"dzplan/cmd/internal/cli"
	"dzplan/cmd/internal/humanize"
	"dzplan/compiler/ir"
	"dzplan/internal/safetext"
	"dzplan/internal/userfile"
	"dzplan/internal/values"
	"dzplan/lang/diag"
	"dzplan/runtime/local"
	"dzplan/runtime/run"
)

// A project is where runs and debts are kept.
type project struct {
	dir  string // as --project gave it
	root string
	host *local.Host
}

func (p *project) open() (err error) {
	p.root, err = cli.ProjectRoot(p.dir)
	p.host = local.New(p.root, local.Options{})
	return err
}

// A reviewer runs reviews, with the flags that review and debt settle share.
type reviewer struct {
	project
	model, mock     string
	timeout         cli.SignedDuration
	allowSameFamily bool
	settling        bool
	readTree        bool
}

func (r *reviewer) register(cmd *cobra.Command) {
	cli.ProjectFlag(cmd, &r.dir)
	cmd.Flags().StringVar(&r.model, "model", "",
		"the reviewer, as `ROUTE[,ROUTE]` (default: a backend of a family that did not write)")
	cmd.Flags().StringVar(&r.mock, "mock", "", "take the reply from this `FILE`, as the stage qe, and call no model")
	r.timeout.Duration = cli.Duration(10 * time.Minute)
	cmd.Flags().Var(&r.timeout, "timeout", "the longest `DURATION` that one call may take")
}

// A review is one that came back with a verdict.
type review struct {
	*run.Stage
	run   *run.View
	audit string // the file of its record
}

// review runs one review, and writes the audit record whether or not it succeeds.
func (r *reviewer) review(cmd *cobra.Command, work local.Work) (*review, error) {
	start, err := r.prepare(cmd, work)
	if err != nil {
		return nil, err
	}
	ctx, stop := cli.UntilSignal(cmd.Context())
	defer stop()
	result, err := r.host.Start(ctx, start)
	if err != nil {
		return nil, err
	}
	view, err := r.host.Inspect(result.ID)
	if err != nil {
		return nil, err
	}
	done := &review{Stage: view.Stages[0], run: view, audit: filepath.Join(r.root, ".dzplan", "reviews", view.ID+".json")}
	failure := failureOf(result)
	if err := r.writeAudit(done, work, failure); err != nil {
		return nil, fmt.Errorf("the audit record cannot be written, so there is no report: %w", err)
	}
	if failure != nil {
		return nil, explain(ctx, failure)
	}
	return done, nil
}

func (r *reviewer) prepare(cmd *cobra.Command, work local.Work) (start run.Start, err error) {
	subject, _ := json.Marshal(work.Texts) // strings always encode
	authors, _ := json.Marshal(append([]string{}, work.Authors...))
	request := cli.Request{Root: r.root, AllowSameFamily: r.allowSameFamily, Args: []cli.Arg{
		{Name: "subject", Text: string(subject)}, {Name: "authors", Text: string(authors)},
		{Name: "prompt", Text: work.Prompt}, {Name: "min_grade", Text: cmp.Or(work.MinGrade, "B")},
		{Name: "isolated", Text: strconv.FormatBool(!r.readTree)},
	}}
	if r.model != "" {
		request.Models = []ir.Override{{Stage: "qe", Routes: strings.Split(r.model, ",")}}
	}
	compiled := request.Compile("std/review")
	if p := compiled.Program; p != nil && r.settling && p.SameFamily != "" {
		strict := *p // or an attempt to settle one debt could run up another
		strict.SameFamily = ""
		strict.Digest = strict.Sum()
		compiled.Program = &strict
	}
	plan, err := request.Lint(compiled)
	if err != nil {
		return start, err
	}
	if slices.ContainsFunc(plan.Diagnostics, func(d diag.Diagnostic) bool { return d.Rule == "same-family-qe" }) {
		return start, cli.Usagef("same-family-qe: the reviewer would be of a family that wrote the work (%s); "+
			"name another with --model", strings.Join(work.Authors, ", "))
	}
	if plan.Diagnostics.Has(diag.Error) { // in dzplan.hcl
		cli.PrintDiagnostics(cmd.ErrOrStderr(), plan.Diagnostics)
		return start, cli.Exit(cli.ExitUsage)
	}
	start = run.Start{Program: plan.Program, Origin: run.Origin{Dir: ".", Plan: "std/review"}, Settings: run.Settings{
		Inputs: map[string]json.RawMessage{}, Models: request.Models,
		AllowSameFamily: r.allowSameFamily, StageTimeout: time.Duration(r.timeout.Duration),
	}}
	for name, value := range plan.Inputs {
		start.Settings.Inputs[name], err = values.Encode(value)
		if err != nil {
			return start, err
		}
	}
	if r.mock != "" {
		start.Mock = &run.Script{Name: r.mock}
		start.Mock.Source, err = userfile.ReadStream(r.mock)
		if err != nil {
			return start, cli.Usagef("--mock: %w", err)
		}
	}
	return start, nil
}

func failureOf(r *run.Result) *run.Failure {
	switch r.Status {
	case run.Completed:
		return nil
	case run.Paused:
		return &run.Failure{Reason: r.Holds[0].Reason, Detail: r.Holds[0].Detail}
	default:
		return cmp.Or(r.Failure, &run.Failure{Reason: run.Signalled, Detail: "the review was stopped"})
	}
}

func explain(ctx context.Context, f *run.Failure) error {
	err := fmt.Errorf("%s: %s", f.Reason, safetext.Block(f.Detail))
	if f.Reason == run.Signalled {
		return &cli.ExitError{Code: cli.InterruptedExit(ctx), Err: err}
	}
	return err
}

// report formats a review for a person.
func (r *review) report() string {
	var b strings.Builder
	fmt.Fprintf(&b, "Grade %s from %s", r.Verdict.Grade, humanize.Model(r.Stage))
	if r.run.Settings.Mocked {
		b.WriteString(", a scripted reply")
	}
	fmt.Fprintf(&b, "\n%s\n", r.Verdict.Summary)
	for _, f := range r.Verdict.Findings {
		fmt.Fprintf(&b, "  %s: %s\n", humanize.Join(": ", humanize.Location(f), f.Severity), f.Title)
	}
	if r.Verdict.Debt {
		b.WriteString("The reviewer's family wrote part of this, so a debt is recorded.\n")
	}
	return safetext.Block(b.String())
}
