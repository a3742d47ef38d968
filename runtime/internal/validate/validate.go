// Package validate holds the checks that every host makes before an invocation, so that
// all of them refuse the same things in the same words.
package validate

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"runtime"
	"strings"

	"dzplan/compiler/ir"
	"dzplan/lang/diag"
	"dzplan/runtime/internal/engine"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/internal/mock"
	"dzplan/runtime/internal/proc"
	"dzplan/runtime/run"
)

const maxID = 64

// AsFailure gives an error a reason, unless it has one.
func AsFailure(reason run.Reason, err error) *run.Failure {
	if failure, ok := errors.AsType[*run.Failure](err); ok {
		return failure
	}
	return &run.Failure{Reason: reason, Detail: strings.TrimSpace(err.Error())}
}

// ID refuses an id that is not safe as a file's name, a git branch's and a
// command's argument.
func ID(id string) error {
	if id != "" && len(id) <= maxID && isAlphanumeric(rune(id[0])) &&
		!strings.ContainsFunc(id, func(r rune) bool { return !isAlphanumeric(r) && !strings.ContainsRune("-_.", r) }) &&
		!strings.Contains(id, "..") && !strings.HasSuffix(id, ".") && !strings.HasSuffix(id, ".lock") {
		return nil
	}
	return run.Failf(run.BadUsage, "%q cannot be a run's id: use up to %d letters, digits, '-', '_' and single dots, starting with a letter or digit", id, maxID)
}

func isAlphanumeric(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}

// NewID makes up an id for a run of a plan, with so many random bytes.
func NewID(plan string, random int) string {
	name := strings.Join(strings.FieldsFunc(plan, func(r rune) bool { return !isAlphanumeric(r) && r != '_' }), "-")
	name = strings.TrimLeft(name, "_-")
	if name == "" {
		name = "run"
	}
	suffix := make([]byte, random)
	_, _ = rand.Read(suffix) // it never fails
	return fmt.Sprintf("%.40s-%x", name, suffix)
}

// Machine refuses a system on which no stage can run.
func Machine() error {
	if runtime.GOOS == "windows" {
		return run.Failf(run.BadUsage, "runs need Linux or macOS; on Windows, use dzplan inside WSL (wsl --install)")
	}
	return nil
}

// Program refuses a program that cannot run, or scripted replies that do not fit
// it. It returns the replies, if there are any.
func Program(p *ir.Program, source *run.Script) (*mock.Script, error) {
	switch err := Machine(); {
	case err != nil:
		return nil, err
	case p.Partial:
		return nil, run.Failf(run.PlanInvalid, "the plan did not compile")
	case source == nil:
		return nil, nil
	}
	script, problems := mock.Parse(source.Name, source.Source)
	if !problems.Has(diag.Error) {
		problems = script.Check(p)
	}
	if !problems.Has(diag.Error) {
		return script, nil
	}
	detail := "the scripted replies cannot be used"
	for _, d := range problems.Sorted() {
		detail += "\n" + d.String()
		if d.Fix != "" {
			detail += "\n  " + d.Fix
		}
	}
	return nil, run.Failf(run.BadUsage, "%s", detail)
}

// Secrets reads a plan's secret inputs, by name, from an environment. It also
// names those that have no value.
func Secrets(plan *ir.Plan, environ []string) (secrets map[string]string, missing []string) {
	secrets = map[string]string{}
	for _, input := range plan.Inputs {
		if !input.Secret {
			continue
		}
		switch value := proc.Getenv(environ, Variable(input.Name)); {
		case value != "":
			secrets[input.Name] = value
		case input.Default == nil:
			missing = append(missing, input.Name)
		case !input.Default.Value.IsNull():
			secrets[input.Name] = input.Default.Value.AsString()
		}
	}
	return secrets, missing
}

// Variable returns the environment variable that holds a secret input.
func Variable(input string) string {
	return "DZPLAN_INPUT_" + strings.ToUpper(strings.ReplaceAll(input, "-", "_"))
}

// Resume refuses a request with which the run in h cannot go on.
func Resume(h *history.History, pinned *ir.Program, req run.Resume) error {
	changed := req.Program != nil && req.Program.Digest != h.Digest
	finished := h.Closed != nil && h.Closed.Result.Status == run.Completed && !changed && len(req.Changes.Redo) == 0
	switch {
	case changed && !req.Replan:
		return run.Failf(run.StaleInputRefused, "the plan has changed since run %s last used it", req.ID)
	case finished && !req.Changes.RetryFailed:
		return run.Failf(run.AlreadyCompleted, "run %s has completed", req.ID)
	case finished && !engine.HasFailedItems(pinned, h):
		return run.Failf(run.AlreadyCompleted, "run %s has completed, and has no failed item to retry", req.ID)
	case req.Mock != nil && !h.Settings.Mocked:
		return run.Failf(run.BadUsage, "run %s began with real models, so it cannot go on with scripted replies", req.ID)
	}
	if changed {
		if err := sameJudges(h, pinned, req); err != nil {
			return err
		}
	}
	if err := engine.CheckChanges(h, req.Changes); err != nil {
		return AsFailure(run.BadUsage, err)
	}
	return nil
}

// Preview is Resume, followed by what the resume would do. It changes h.
func Preview(h *history.History, pinned *ir.Program, req run.Resume) (*run.Preview, error) {
	if err := Resume(h, pinned, req); err != nil {
		return nil, err
	}
	return engine.Preview(cmp.Or(req.Program, pinned), h, req.Changes), nil
}
