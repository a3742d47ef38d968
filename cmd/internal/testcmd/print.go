package testcmd

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"dzplan/cmd/internal/cli"
	"dzplan/compiler/ir"
	"dzplan/internal/safetext"
	"dzplan/lang/diag"
	"dzplan/runtime/plantest"
)

type printer struct {
	w       io.Writer
	verbose bool
	printed map[string]bool // the errors, since the tests of one plan share many
}

func (p *printer) suite(s suite) {
	fmt.Fprintln(p.w, safetext.Line(s.file))
	for _, c := range s.cases {
		verdict := "ok"
		if len(c.Errors) > 0 {
			verdict = "ERROR"
		} else if len(c.Failures) > 0 {
			verdict = "FAIL"
		}
		if c.name != "" {
			fmt.Fprintf(p.w, "  %-5s %s\n", verdict, safetext.Line(c.name))
		}
		p.errors(c.Errors)
		fmt.Fprint(p.w, indent(describe(c.Failures), "        "))
		if p.verbose {
			fmt.Fprint(p.w, indent(trace(c.Trace), "        "))
		}
	}
}

func (p *printer) errors(diags diag.List) {
	if p.printed == nil {
		p.printed = map[string]bool{}
	}
	cli.PrintDiagnostics(p.w, slices.DeleteFunc(slices.Clone(diags), func(d diag.Diagnostic) bool {
		printed := p.printed[d.String()]
		p.printed[d.String()] = true
		return printed
	}))
}

func describe(failures diag.List) string {
	var b strings.Builder
	for _, d := range failures {
		fmt.Fprintf(&b, "%s\n%s", safetext.Line(d.Range.String()+": "+d.Message), indent(safetext.Block(d.Fix), "  "))
	}
	return b.String()
}

func trace(steps []plantest.Step) string {
	var b strings.Builder
	for _, s := range steps {
		fmt.Fprintln(&b, safetext.Line(fmt.Sprintf("%-8v %-7s %s  %s",
			s.At, s.State, s.Stage, strings.Join(strings.Fields(s.Note), " "))))
	}
	return b.String()
}

func indent(text, margin string) string {
	var b strings.Builder
	for line := range strings.Lines(text) {
		fmt.Fprintln(&b, strings.TrimRight(margin+line, " \n"))
	}
	return b.String()
}

func (p *printer) summary(plans []*plan, total tally) {
	fmt.Fprintln(p.w)
	for _, plan := range plans {
		all := ownStages(plan.Program.Plan.Body)
		missed := slices.DeleteFunc(slices.Clone(all), func(name string) bool { return plan.reached[name] })
		line := fmt.Sprintf("%s: %d of %d stages ran", plan.path, len(all)-len(missed), len(all))
		if len(missed) > 0 {
			line += "; not " + strings.Join(missed, ", ")
		}
		fmt.Fprintln(p.w, safetext.Line(line))
	}
	fmt.Fprintf(p.w, "%d passed", total.Tests-total.Failures-total.Errors)
	if total.Failures > 0 {
		fmt.Fprintf(p.w, ", %d failed", total.Failures)
	}
	if total.Errors > 0 {
		fmt.Fprintf(p.w, ", %d could not run", total.Errors)
	}
	fmt.Fprintln(p.w)
}

// ownStages leaves out the stages of callees, which have tests of their own.
func ownStages(block *ir.Block) (names []string) {
	if block == nil {
		return nil
	}
	for _, s := range block.Stages {
		names = append(append(names, s.Name), ownStages(s.Body)...)
	}
	return names
}
