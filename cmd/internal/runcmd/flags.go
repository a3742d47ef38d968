package runcmd

import (
	"errors"
	"math"
	"strconv"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"dzplan/cmd/internal/cli"
)

type flags struct {
	set  *pflag.FlagSet
	plan cli.PlanFlags
	mock string
	wait bool

	detach bool

	comment string

	json, events, quiet bool

	loopFlags

	// Only for a new run.
	runID, brain            string
	sandbox                 bool
	calls                   count
	usd                     dollars
	wallClock, stageTimeout cli.Duration

	// Only for a run that is resumed.
	resumeID                string
	replan, dryRun          bool
	retryFailed             bool
	callsExtra, tokensExtra count
	usdExtra                dollars
	wallClockExtra          cli.Duration
	restore, acceptTree     bool
	redo, accept            []string
}

// resumeOnly names the flags that mean nothing to a new run.
var resumeOnly = []string{
	"replan", "dry-run", "budget-extra", "usd-extra", "tokens-extra", "wall-clock-extra", "redo", "accept",
	"restore", "accept-tree", "retry-failed",
}

// register adds the flags of both commands.
func (f *flags) register(cmd *cobra.Command) {
	f.set = cmd.Flags()
	f.plan.Register(cmd)
	f.set.StringVar(&f.mock, "mock", "", "answer every model call from the scripted replies in `FILE`")
	f.set.StringVar(&f.comment, "comment", "", "add `TEXT` as the comment on the answers that --arg gives to pauses")
	f.set.BoolVar(&f.wait, "wait", false, "sleep until a usage limit resets instead of pausing")
	f.set.BoolVar(&f.detach, "detach", false, "return once the run is recorded, and leave it running; see the command wait")
	f.set.BoolVar(&f.json, "json", false, "end stdout with the result as one line of JSON")
	f.set.BoolVar(&f.events, "events", false,
		"write each event to stdout as a line of JSON, then the result as --json does")
	markResultFlags(f.set, "json", "events")
	f.set.BoolVarP(&f.quiet, "quiet", "q", false, "show no progress, and a summary only if something needs attention")
	f.registerLoop()
	f.set.SortFlags = false
}

// registerResume adds the flags in resumeOnly.
func (f *flags) registerResume(cmd *cobra.Command) {
	f.set = cmd.Flags()
	f.set.StringArrayVar(&f.redo, "redo", nil, "run `STAGE` again, and all that depends on it (repeats)")
	f.set.BoolVar(&f.retryFailed, "retry-failed", false, "run a fanout's failed items afresh, and those that they held back")
	f.set.BoolVar(&f.replan, "replan", false, "adopt the changed plan and keep the results that still hold")
	f.set.BoolVar(&f.dryRun, "dry-run", false, "only list the stages that would run again")
	f.set.StringArrayVar(&f.accept, "accept", nil,
		"count `STAGE` as done although it failed or said no, or accept your edit of a file (repeats)")
	f.set.BoolVar(&f.restore, "restore", false, "put back the run's missing work, and yours that an agent discarded")
	f.set.BoolVar(&f.acceptTree, "accept-tree", false, "go on without work that the project no longer has")
	f.set.Var(&f.callsExtra, "budget-extra", "allow `N` more calls")
	f.set.Var(&f.usdExtra, "usd-extra", "allow `USD` more")
	f.set.Var(&f.tokensExtra, "tokens-extra", "allow `N` more tokens")
	f.set.Var(&f.wallClockExtra, "wall-clock-extra", "allow `DURATION` more working time")
	cli.SuggestFor(f.set.Lookup("budget-extra"), "budget")
	cli.SuggestFor(f.set.Lookup("usd-extra"), "max-usd")
	cli.SuggestFor(f.set.Lookup("wall-clock-extra"), "max-wall-clock")
}

// hide leaves flags out of the help. They still work.
func (f *flags) hide(names []string) {
	for _, name := range names {
		f.set.Lookup(name).Hidden = true
	}
}

// registerControl adds the flags of a command that only names a run.
func (f *flags) registerControl(cmd *cobra.Command, jsonHelp string) {
	f.set = cmd.Flags()
	f.plan.RegisterProject(cmd)
	f.set.BoolVar(&f.json, "json", false, jsonHelp)
	markResultFlags(f.set, "json")
}

// registerStart adds the flags that only run has.
func (f *flags) registerStart() {
	f.set.StringVar(&f.runID, "run-id", "", "the new run's `ID` (default: the plan's name and four hex digits)")
	f.set.StringVar(&f.brain, "brain", "", "the lesson store's `PATH` (default: the project's own)")
	f.set.BoolVar(&f.sandbox, "sandbox", false, "confine agents, reviews, checks and services even where no sandbox block applies")
	f.set.Var(&f.calls, "budget", "pause after `N` calls, whatever the plan's budget says")
	f.set.Var(&f.usd, "max-usd", "pause after spending `USD`, likewise")
	f.set.Var(&f.wallClock, "max-wall-clock", "pause after `DURATION` of working time, likewise (90m, or seconds)")
	f.set.Var(&f.stageTimeout, "stage-timeout",
		"the `DURATION` that a call or command without a timeout may take (default 60m)")
	f.set.StringVar(&f.resumeID, "resume", "", "resume the run `ID`, if PLAN has not changed; takes the flags of resume")
}

func (f *flags) given(name string) bool { return f.set.Changed(name) }

// ifGiven returns a flag's value, or nil if the flag was left out.
func ifGiven[T any](f *flags, name string, value T) *T {
	if !f.given(name) {
		return nil
	}
	return &value
}

// maxFlagValue keeps sums of extensions far from overflowing.
const maxFlagValue = 1e12

type count int

func (c *count) Type() string   { return "count" }
func (c *count) String() string { return strconv.Itoa(int(*c)) }

func (c *count) Set(text string) error {
	n, err := strconv.Atoi(text)
	if err != nil || n < 0 || float64(n) > maxFlagValue {
		return errors.New("write a whole number from 0, of at most 12 digits")
	}
	*c = count(n)
	return nil
}

type dollars float64

func (d *dollars) Type() string   { return "usd" }
func (d *dollars) String() string { return strconv.FormatFloat(float64(*d), 'f', -1, 64) }

func (d *dollars) Set(text string) error {
	usd, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(usd) || usd < 0 || usd > maxFlagValue {
		return errors.New("write an amount from 0 without a currency sign, such as 2.50")
	}
	*d = dollars(usd)
	return nil
}
