package runcmd

// A loop-plan/1 plan runs as any other does. This file puts its flags into
// dzplan's terms on the way in, and loopplan_report.go puts the outcome into the
// format's on the way out.

import (
	"cmp"
	"errors"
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
	"dzplan/internal/loopplan"
	"dzplan/internal/userfile"
	"dzplan/runtime/run"
)

// loopFlags are the flags that only a loop-plan/1 plan takes.
type loopFlags struct {
	coderFamily, defaultFamily vendor
	runDir                     string
}

func (f *flags) registerLoop() {
	f.set.Var(&f.coderFamily, "coder-family", "loop-plan/1: the `FAMILY` that wrote the code, claude or codex (default claude)")
	f.set.Var(&f.defaultFamily, "default-family", "loop-plan/1: the `FAMILY` of steps whose model names none")
	f.set.StringVar(&f.runDir, "run-dir", "", "loop-plan/1: the `DIR` for its records (default .dz/loop-trace/ID)")
}

// A vendor is one of the format's two families, under both of dzplan's names.
type vendor struct{ backend, family string }

func (v *vendor) Type() string   { return "family" }
func (v *vendor) String() string { return v.backend }

func (v *vendor) Set(text string) error {
	switch text {
	case "claude":
		*v = vendor{"claude", "anthropic"}
	case "codex", "openai":
		*v = vendor{"codex", "openai"}
	default:
		return errors.New("write claude, codex or openai")
	}
	return nil
}

// adapt restates the request for a program, if that came from loop-plan/1. It
// returns the pauses' arguments, which it takes out of the request.
func (rn *runner) adapt(program *ir.Program) (resumeArgs map[string]string, err error) {
	if rn.loop = dzcompat.Of(program); rn.loop == nil {
		for _, name := range []string{"coder-family", "default-family", "run-dir"} {
			if rn.given(name) && !rn.speaksDZ {
				return nil, cli.Usagef("--%s is only for a %s plan, in a .json file; an imported plan has inputs instead, for --arg", name, loopplan.Schema)
			}
		}
		return nil, nil
	}
	rn.speaksDZ = true
	r := &rn.request
	r.Calls, r.Time = nil, 0 // lint would refuse a budget that is too small, where the format pauses
	r.Models = rn.loop.Overrides(r.Models)

	resumeArgs = map[string]string{}
	r.Args = slices.DeleteFunc(r.Args, func(a cli.Arg) bool {
		if key, ok := rn.loop.ResumeArg(a.Name); ok {
			resumeArgs[key] = a.Text
			return true
		}
		if !rn.loop.Declares(a.Name) {
			rn.console.print("warning: no pause has the resumeArg " + strconv.Quote(a.Name) + ", so that --arg does nothing")
		}
		return !rn.loop.Declares(a.Name)
	})
	for _, f := range []struct{ flag, input, text string }{
		{"coder-family", loopplan.InputCoderFamily, rn.coderFamily.family},
		{"default-family", loopplan.InputDefaultBackend, rn.defaultFamily.backend},
		{"allow-same-family-qe", loopplan.InputWaiver, strconv.FormatBool(r.AllowSameFamily)},
		{"stage-timeout", loopplan.InputStageTimeout, strconv.FormatFloat(time.Duration(rn.stageTimeout).Seconds(), 'f', -1, 64) + "s"},
	} {
		if rn.given(f.flag) && rn.loop.Declares(f.input) {
			r.Args = append(r.Args, cli.Arg{Name: f.input, Text: f.text})
		}
	}
	return resumeArgs, nil
}

// startLoop completes the settings of a new run, and makes the format's refusals.
func (rn *runner) startLoop(s *run.Settings, resumeArgs map[string]string) error {
	if id := s.ID; len(id) > 40 || strings.Trim(id, "abcdefghijklmnopqrstuvwxyz0123456789-") != "" {
		return cli.Usagef("--run-id %q: write up to 40 lower-case letters, digits and '-'", id)
	}
	s.Models, s.Answers = rn.request.Models, rn.loop.Answers(resumeArgs)
	return cmp.Or(rn.checkRunDir(""), rn.loop.CheckStart(rn.request.Root, *s))
}

// resumeLoop completes the changes to a run, and makes the format's refusals.
func (rn *runner) resumeLoop(v *run.View, c *run.Changes, resumeArgs map[string]string) error {
	earlier := rn.loop.ResumeArgs(v)
	for _, key := range slices.Sorted(maps.Keys(resumeArgs)) {
		if was, given := earlier[key]; given && was != resumeArgs[key] && len(c.Redo) == 0 {
			return run.Failf(run.StaleInputRefused, "--arg %s was given another value before; to change it, --redo its pause", key)
		}
	}
	c.Advance = rn.loop.Answers(resumeArgs) // which also answer the pause that is waiting
	if len(c.Redo) == 0 {
		c.Redo = rn.loop.Redo(v)
	}
	return cmp.Or(rn.checkRunDir(v.ID), rn.loop.CheckResume(rn.request.Root, v, *c))
}

// recordsDir returns the directory of the run's records.
func (rn *runner) recordsDir() string {
	switch {
	case !rn.given("run-dir"):
		return filepath.Join(rn.request.Root, dzcompat.DefaultDir(rn.id))
	case filepath.IsAbs(rn.runDir):
		return filepath.Clean(rn.runDir)
	}
	return filepath.Join(rn.request.Root, rn.runDir)
}

// checkRunDir refuses a directory outside the project, or one with the records of
// any run but that with the id.
func (rn *runner) checkRunDir(id string) error {
	inside, err := filepath.Rel(rn.request.Root, rn.recordsDir())
	if err == nil {
		err = dzcompat.CheckPath(rn.request.Root, inside)
	}
	switch {
	case rn.given("run-dir") && rn.runDir == "":
		return cli.Usagef("--run-dir is empty")
	case err != nil:
		return cli.Usagef("the run's records cannot go in %s, which is not inside the project; name another --run-dir", rn.recordsDir())
	case rn.id == "" && !rn.given("run-dir"):
		return nil // the directory will be named for a fresh id
	}
	return dzcompat.CheckDir(rn.recordsDir(), id)
}

// cannedScript returns the replies that the format's own variable names, if any.
func (rn *runner) cannedScript() (*run.Script, error) {
	path := os.Getenv(dzcompat.CannedVariable)
	if rn.loop == nil || path == "" {
		return nil, nil
	}
	rn.mocked = true
	source, err := userfile.ReadStream(path)
	if err != nil {
		return nil, cli.Usagef("%s: %w", dzcompat.CannedVariable, err)
	}
	return rn.loop.Script(source)
}
