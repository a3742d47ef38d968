package runcmd

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"dzplan/cmd/internal/cli"
	"dzplan/cmd/internal/dzcompat"
	"dzplan/compiler/ir"
	"dzplan/internal/userfile"
	"dzplan/runtime/run"
)

// loopFlags are the flags that only a loop-plan/1 plan takes.
type loopFlags struct {
	coderFamily, defaultFamily dzcompat.FamilyFlag
	runDir                     string
}

var loopPlanOnly = []string{"coder-family", "default-family", "run-dir"}

func (f *flags) registerLoop() {
	f.set.Var(&f.coderFamily, "coder-family",
		"loop-plan/1: the `FAMILY` that wrote the code, claude or codex (default claude)")
	f.set.Var(&f.defaultFamily, "default-family", "loop-plan/1: the `FAMILY` of steps whose model names none")
	f.set.StringVar(&f.runDir, "run-dir", "", "loop-plan/1: the `DIR` for its records (default .dz/loop-trace/ID)")
	f.hide(loopPlanOnly)
}

// loopPlanDialect is the dialect of `dz workflow run`. This file translates its
// flags, and loopplan_report.go translates the outcome.
type loopPlanDialect struct {
	rn         *runner
	plan       *dzcompat.Plan    // nil before adapt, and if the plan cannot be read
	resumeArgs map[string]string // the answers to pauses, which adapt takes out of the request
}

func (d *loopPlanDialect) native() nativeDialect { return nativeDialect{d.rn} }

func (d *loopPlanDialect) adapt(program *ir.Program) error {
	d.plan = dzcompat.Of(program)
	if d.plan == nil {
		return nil
	}
	r := &d.rn.request
	// Lint would refuse a budget that is too small, but the format pauses instead.
	r.Calls = nil
	r.Time = 0
	r.Models = d.plan.Overrides(r.Models)

	d.resumeArgs = map[string]string{}
	var inputs []cli.Arg
	for _, arg := range r.Args {
		switch key, isAnswer := d.plan.ResumeArg(arg.Name); {
		case isAnswer:
			d.resumeArgs[key] = arg.Text
		case d.plan.Declares(arg.Name):
			inputs = append(inputs, arg)
		default:
			d.rn.console.print("warning: no pause has the resumeArg " + strconv.Quote(arg.Name) +
				", so that --arg does nothing")
		}
	}
	r.Args = append(inputs, d.inputsFromFlags()...)
	return nil
}

// inputsFromFlags returns the flags that the translated plan takes as inputs.
func (d *loopPlanDialect) inputsFromFlags() (args []cli.Arg) {
	rn := d.rn
	timeout := strconv.FormatFloat(time.Duration(rn.stageTimeout).Seconds(), 'f', -1, 64) + "s"
	for _, f := range []struct{ flag, input, text string }{
		{"coder-family", dzcompat.InputCoderFamily, rn.coderFamily.Family},
		{"default-family", dzcompat.InputDefaultBackend, rn.defaultFamily.Backend},
		{"allow-same-family-qe", dzcompat.InputWaiver, strconv.FormatBool(rn.request.AllowSameFamily)},
		{"stage-timeout", dzcompat.InputStageTimeout, timeout},
	} {
		if rn.given(f.flag) && d.plan.Declares(f.input) {
			args = append(args, cli.Arg{Name: f.input, Text: f.text})
		}
	}
	return args
}

func (d *loopPlanDialect) prepareStart(s *run.Settings) error {
	if d.plan == nil {
		return nil
	}
	if id := s.ID; len(id) > 40 || strings.Trim(id, "abcdefghijklmnopqrstuvwxyz0123456789-") != "" {
		return cli.Usagef("--run-id %q: write up to 40 lower-case letters, digits and '-'", id)
	}
	s.Models = d.rn.request.Models
	s.Answers = d.plan.Answers(d.resumeArgs)
	return cmp.Or(d.checkRunDir(""), d.plan.CheckStart(d.rn.request.Root, *s))
}

func (d *loopPlanDialect) prepareResume(v *run.View, c *run.Changes) error {
	if d.plan == nil {
		return nil
	}
	earlier := d.plan.ResumeArgs(v)
	for _, key := range slices.Sorted(maps.Keys(d.resumeArgs)) {
		if was, given := earlier[key]; given && was != d.resumeArgs[key] && len(c.Redo) == 0 {
			return run.Failf(run.StaleInputRefused,
				"--arg %s was given another value before; to change it, --redo its pause", key)
		}
	}
	c.Advance = d.plan.Answers(d.resumeArgs) // which also answer the pause that is waiting
	if len(c.Redo) == 0 {
		c.Redo = d.plan.Redo(v)
	}
	return cmp.Or(d.checkRunDir(v.ID), d.plan.CheckResume(d.rn.request.Root, v, *c))
}

// comparePlans goes by the format's own digest, so that a new title, or a newer
// translator, is not a change.
func (d *loopPlanDialect) comparePlans(pinned, given *ir.Program) (same, usePinned bool) {
	if pinned.Imported == nil || given.Imported == nil {
		return d.native().comparePlans(pinned, given)
	}
	return pinned.Imported.Digest == given.Imported.Digest, true
}

func (*loopPlanDialect) changedSettingReason() run.Reason { return run.StaleInputRefused }

// defaultScript returns the canned replies that the format's environment variable names.
func (d *loopPlanDialect) defaultScript() (*run.Script, error) {
	path := os.Getenv(dzcompat.CannedVariable)
	if d.plan == nil || path == "" {
		return nil, nil
	}
	d.rn.mocked = true
	source, err := userfile.ReadStream(path)
	if err != nil {
		return nil, cli.Usagef("%s: %w", dzcompat.CannedVariable, err)
	}
	return d.plan.Script(source)
}

// recordsDir returns the directory of the run's records.
func (d *loopPlanDialect) recordsDir() string { return d.recordsDirOf(d.rn.id) }

func (d *loopPlanDialect) recordsDirOf(id string) string {
	rn := d.rn
	switch {
	case !rn.given("run-dir"):
		return filepath.Join(rn.request.Root, dzcompat.DefaultDir(id))
	case filepath.IsAbs(rn.runDir):
		return filepath.Clean(rn.runDir)
	}
	return filepath.Join(rn.request.Root, rn.runDir)
}

// checkRunDir refuses a directory that is outside the project, or that holds the
// records of a run other than id.
func (d *loopPlanDialect) checkRunDir(id string) error {
	rn := d.rn
	dir := d.recordsDir()
	inside, err := filepath.Rel(rn.request.Root, dir)
	if err == nil {
		err = dzcompat.CheckPath(rn.request.Root, inside)
	}
	switch {
	case rn.given("run-dir") && rn.runDir == "":
		return cli.Usagef("--run-dir is empty")
	case err != nil:
		return cli.Usagef("the run's records cannot go in %s, which is not inside the project; "+
			"name another --run-dir", dir)
	case rn.id == "" && !rn.given("run-dir"):
		return nil // the directory will be named after a fresh id
	}
	return dzcompat.CheckDir(dir, id)
}
