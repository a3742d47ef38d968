// Package lintset lints many plans as one job: those that some paths name, and
// those of the project that the named files affect.
package lintset

import (
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"dzplan/cmd/internal/cli"
	"dzplan/compiler/ir"
	"dzplan/lang/diag"
	"dzplan/lint"
)

// A Result is the outcome for all the plans together.
type Result struct {
	Plans       int
	Diagnostics diag.List // in source order, without repeats

	Explanations []lint.Explanation // plan by plan
}

// Lint lints the plans that the paths stand for. If changed is set, the paths are
// the files of a commit, and it is not an error if they affect no plan.
func Lint(request cli.Request, paths []string, changed bool) (Result, error) {
	s, err := selectPlans(request, paths, changed)
	if err != nil {
		return Result{}, err
	}
	requests, err := splitFlags(request, s.plans)
	if err != nil {
		return Result{}, err
	}
	found := make([]diag.List, len(s.plans))
	explanations := make([][]lint.Explanation, len(s.plans))
	err = inParallel(len(s.plans), func(i int) error {
		plan, err := requests[i].Lint(s.plans[i].Analysis)
		if err != nil {
			return err
		}
		found[i] = plan.Diagnostics
		if plan.Report != nil {
			explanations[i] = plan.Report.Explanations
		}
		return nil
	})
	if err != nil {
		return Result{}, err
	}

	used := usedFiles(s.plans)
	for i, p := range s.plans {
		if used[p.id] { // its callers give it its inputs, and say so if they cannot
			found[i] = slices.DeleteFunc(found[i], func(d diag.Diagnostic) bool {
				return d.Severity == diag.Inconclusive
			})
		}
	}
	return Result{
		Plans: len(s.plans), Diagnostics: merge(append(found, s.settings)), Explanations: slices.Concat(explanations...),
	}, nil
}

// splitFlags gives each plan the flags that name something in it. A flag that fits
// no plan goes to the first, which then reports it.
func splitFlags(request cli.Request, plans []*plan) ([]cli.Request, error) {
	if len(plans) == 1 {
		return []cli.Request{request}, nil
	}
	requests := make([]cli.Request, len(plans))
	err := inParallel(len(plans), func(i int) error {
		requests[i] = request.Narrow(plans[i].Program)
		return nil
	})
	for _, arg := range request.Args {
		takes := func(r cli.Request) bool { return slices.Contains(r.Args, arg) }
		if len(plans) > 0 && !slices.ContainsFunc(requests, takes) {
			requests[0].Args = append(requests[0].Args, arg)
		}
	}
	for _, model := range request.Models {
		same := func(o ir.Override) bool { return o.Stage == model.Stage }
		takes := func(r cli.Request) bool { return slices.ContainsFunc(r.Models, same) }
		if len(plans) > 0 && !slices.ContainsFunc(requests, takes) {
			requests[0].Models = append(requests[0].Models, model)
		}
	}
	return requests, err
}

// merge keeps one diagnostic for each rule and position. A problem in a sub-plan is
// found once in that plan and once for each caller, with a different message each
// time.
func merge(lists []diag.List) diag.List {
	type key struct {
		rule string
		at   diag.Range
	}
	var merged diag.List
	foundBy := map[key]int{}
	identityOf := map[string]string{}
	for i, list := range lists {
		for _, d := range list {
			f := key{d.Rule, d.Range}
			if _, ok := identityOf[d.Range.File]; !ok {
				identityOf[d.Range.File] = identity(d.Range.File)
			}
			f.at.File = identityOf[d.Range.File]
			if first, seen := foundBy[f]; !seen || first == i {
				foundBy[f] = i
				merged = append(merged, d)
			}
		}
	}
	return merged.Sorted()
}

// inParallel calls f for each index and returns the error of the lowest.
func inParallel(n int, f func(i int) error) error {
	if n == 1 { // a new goroutine would first have to grow its stack
		return cli.Guard(func() error { return f(0) })
	}
	errs := make([]error, n)
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range n {
		group.Go(func() error {
			errs[i] = cli.Guard(func() error { return f(i) })
			return nil
		})
	}
	_ = group.Wait() // its first error would be the earliest in time
	if i := slices.IndexFunc(errs, func(err error) bool { return err != nil }); i >= 0 {
		return errs[i]
	}
	return nil
}
