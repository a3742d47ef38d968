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
func (in *invocation) adapt(program *ir.Program) (resumeArgs map[string]string, err error) {
	if in.loop = dzcompat.Of(program); in.loop == nil {
		for _, name := range []string{"coder-family", "default-family", "run-dir"} {
			if in.given(name) && !in.speaksDZ {
				return nil, cli.Usagef("--%s is only for a %s plan, in a .json file; an imported plan has inputs instead, for --arg", name, loopplan.Schema)
			}
		}
		return nil, nil
	}
	in.speaksDZ = true
	r := &in.request
	r.Calls, r.Time = nil, 0 // lint would refuse a budget that is too small, where the format pauses
	r.Models = in.loop.Overrides(r.Models)

	resumeArgs = map[string]string{}
	r.Args = slices.DeleteFunc(r.Args, func(a cli.Arg) bool {
		if key, ok := in.loop.ResumeArg(a.Name); ok {
			resumeArgs[key] = a.Text
			return true
		}
		if !in.loop.Declares(a.Name) {
			in.console.say("warning: no pause has the resumeArg " + strconv.Quote(a.Name) + ", so that --arg does nothing")
		}
		return !in.loop.Declares(a.Name)
	})
	for _, f := range []struct{ flag, input, text string }{
		{"coder-family", loopplan.InputCoderFamily, in.coderFamily.family},
		{"default-family", loopplan.InputDefaultBackend, in.defaultFamily.backend},
		{"allow-same-family-qe", loopplan.InputWaiver, strconv.FormatBool(r.AllowSameFamily)},
		{"stage-timeout", loopplan.InputStageTimeout, strconv.FormatFloat(time.Duration(in.stageTimeout).Seconds(), 'f', -1, 64) + "s"},
	} {
		if in.given(f.flag) && in.loop.Declares(f.input) {
			r.Args = append(r.Args, cli.Arg{Name: f.input, Text: f.text})
		}
	}
	return resumeArgs, nil
}

// startLoop completes the settings of a new run, and makes the format's refusals.
func (in *invocation) startLoop(s *run.Settings, resumeArgs map[string]string) error {
	if id := s.ID; len(id) > 40 || strings.Trim(id, "abcdefghijklmnopqrstuvwxyz0123456789-") != "" {
		return cli.Usagef("--run-id %q: write up to 40 lower-case letters, digits and '-'", id)
	}
	s.Models, s.Answers = in.request.Models, in.loop.Answers(resumeArgs)
	return cmp.Or(in.checkRunDir(""), in.loop.CheckStart(in.request.Root, *s))
}

// resumeLoop completes the changes to a run, and makes the format's refusals.
func (in *invocation) resumeLoop(v *run.View, c *run.Changes, resumeArgs map[string]string) error {
	earlier := in.loop.ResumeArgs(v)
	for _, key := range slices.Sorted(maps.Keys(resumeArgs)) {
		if was, given := earlier[key]; given && was != resumeArgs[key] && len(c.Redo) == 0 {
			return run.Failf(run.StaleInputRefused, "--arg %s was given another value before; to change it, --redo its pause", key)
		}
	}
	c.Advance = in.loop.Answers(resumeArgs) // which also answer the pause that is waiting
	if len(c.Redo) == 0 {
		c.Redo = in.loop.Redo(v)
	}
	return cmp.Or(in.checkRunDir(v.ID), in.loop.CheckResume(in.request.Root, v, *c))
}

// recordsDir returns the directory of the run's records.
func (in *invocation) recordsDir() string {
	switch {
	case !in.given("run-dir"):
		return filepath.Join(in.request.Root, dzcompat.DefaultDir(in.id))
	case filepath.IsAbs(in.runDir):
		return filepath.Clean(in.runDir)
	}
	return filepath.Join(in.request.Root, in.runDir)
}

// checkRunDir refuses a directory outside the project, or one with the records of
// any run but that with the id.
func (in *invocation) checkRunDir(id string) error {
	inside, err := filepath.Rel(in.request.Root, in.recordsDir())
	if err == nil {
		err = dzcompat.CheckPath(in.request.Root, inside)
	}
	switch {
	case in.given("run-dir") && in.runDir == "":
		return cli.Usagef("--run-dir is empty")
	case err != nil:
		return cli.Usagef("the run's records cannot go in %s, which is not inside the project; name another --run-dir", in.recordsDir())
	case in.id == "" && !in.given("run-dir"):
		return nil // the directory will be named for a fresh id
	}
	return dzcompat.CheckDir(in.recordsDir(), id)
}

// cannedScript returns the replies that the format's own variable names, if any.
func (in *invocation) cannedScript() (*run.Script, error) {
	path := os.Getenv(dzcompat.CannedVariable)
	if in.loop == nil || path == "" {
		return nil, nil
	}
	in.mocked = true
	source, err := userfile.ReadStream(path)
	if err != nil {
		return nil, cli.Usagef("%s: %w", dzcompat.CannedVariable, err)
	}
	return in.loop.Script(source)
}
