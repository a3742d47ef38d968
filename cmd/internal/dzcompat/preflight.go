package dzcompat

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"dzplan/compiler/ir"
	"dzplan/internal/loopplan"
	"dzplan/internal/policy"
	"dzplan/runtime/run"
)

func refuse(reason run.Reason, s *loopplan.Step, format string, args ...any) error {
	f := run.Failf(reason, format, args...)
	if s != nil {
		f.Stage = ir.Address(s.Stage)
	}
	return f
}

// CheckStart returns the first reason for which the format refuses a new run, as a
// [*run.Failure].
func (p *Plan) CheckStart(root string, s run.Settings) error {
	if !p.Trace {
		return refuse(TraceEmitRequired, nil, `a plan that is to run must have "trace": {"emit": true}`)
	}
	return cmp.Or(p.checkModels(s), p.checkPaths(root), p.checkQE(s), p.checkLimits(s))
}

// CheckResume is CheckStart for a run that is resumed with changes.
func (p *Plan) CheckResume(root string, v *run.View, c run.Changes) error {
	s := v.Settings
	s.Models = slices.Concat(s.Models, c.Models)
	s.Inputs = maps.Collect(maps.All(s.Inputs))
	maps.Copy(s.Inputs, c.Inputs)
	return cmp.Or(p.checkPaths(root), p.checkQE(s), p.checkExtra(v, c.Extra))
}

// routes returns those that a step may take, or none if it has no family.
func (p *Plan) routes(s *loopplan.Step, settings run.Settings) []string {
	for _, o := range slices.Backward(settings.Models) {
		if segments, _ := ir.Address(o.Stage).Segments(); segments[len(segments)-1].Name == s.Stage {
			return o.Routes
		}
	}
	if route, ok := s.Route(); ok {
		return []string{route}
	}
	if settings.Inputs[loopplan.InputDefaultBackend] == nil {
		return nil
	}
	return []string{strings.TrimSuffix(p.setting(settings, loopplan.InputDefaultBackend)+":"+s.Model, ":")}
}

func (p *Plan) checkModels(settings run.Settings) error {
	for _, s := range p.Steps {
		routes := p.routes(s, settings)
		const remedy = "pass --default-family claude or --default-family codex"
		switch {
		case !s.Dispatches():
		case routes == nil && s.Model == "":
			return refuse(ModelUnroutable, s, "the step names no model; %s", remedy)
		case routes == nil:
			return refuse(ModelUnroutable, s, "the model %q is of no known family; %s", s.Model, remedy)
		default:
			if _, err := p.program.Route(routes[0]); err != nil {
				return refuse(ModelUnroutable, s, "%v", err)
			}
		}
	}
	return nil
}

// checkQE refuses a QE step that may be answered by the coder's family.
func (p *Plan) checkQE(settings run.Settings) error {
	coder := p.setting(settings, loopplan.InputCoderFamily)
	for _, s := range p.Steps {
		if !s.IsQE() || waived(settings) {
			continue
		}
		for _, text := range p.routes(s, settings) {
			if route, err := p.program.Route(text); err == nil && policy.ShareFamily(route.Families(), []string{coder}) {
				return refuse(SameFamilyRefused, s, "this QE step runs on %s, and the coder's family is %s too; "+
					"give it another family's model, correct --coder-family, "+
					"or pass --allow-same-family-qe to record a debt", route, family(coder))
			}
		}
	}
	return nil
}

func (p *Plan) checkPaths(root string) error {
	for _, s := range p.Steps {
		for _, path := range slices.Concat(s.Reads, s.Writes) {
			if err := CheckPath(root, path); err != nil {
				return refuse(PathEscapesRoot, s, "the artifact %q %v; name a path inside the project, from its root",
					path, err)
			}
		}
	}
	return nil
}

// CheckPath says why a path, which need not exist yet, is not inside root.
func CheckPath(root, path string) error {
	switch {
	case path == "":
		return errors.New("is empty")
	case strings.ContainsFunc(path, unicode.IsControl):
		return errors.New("has a control character")
	case !filepath.IsLocal(path) || slices.Contains(strings.Split(filepath.ToSlash(path), "/"), ".."):
		return errors.New(`is absolute, or has ".."`)
	}
	top, err := filepath.EvalSymlinks(root)
	if err != nil {
		return err
	}
	// The longest part that exists decides.
	for part := filepath.Clean(path); ; part = filepath.Dir(part) {
		if _, err := os.Lstat(filepath.Join(top, part)); err != nil && part != "." {
			continue
		}
		target, err := filepath.EvalSymlinks(filepath.Join(top, part))
		if errors.Is(err, fs.ErrNotExist) {
			return errors.New("goes through a link that leads nowhere")
		}
		if inside, _ := filepath.Rel(top, target); err == nil && !filepath.IsLocal(inside) {
			return errors.New("goes through a link that leaves the project")
		}
		return err
	}
}

func (p *Plan) checkLimits(settings run.Settings) error {
	for _, b := range p.Boundaries {
		if limit := settings.Calls; limit != nil && float64(*limit) < b.Calls() {
			return refuse(ReservationUnsatisfiable, b.Step,
				"it may make %.0f calls, and --budget is %d; raise it", b.Calls(), *limit)
		}
		if limit, need := settings.Time, b.Seconds(p.stageTimeout(settings)); limit != nil && limit.Seconds() < need {
			return refuse(ReservationUnsatisfiable, b.Step,
				"it may take %gs, and --max-wall-clock is %gs; raise that, or lower --stage-timeout",
				need, limit.Seconds())
		}
	}
	return nil
}

// checkExtra refuses an extension above [Plan.MaxExtension].
func (p *Plan) checkExtra(v *run.View, extra run.Extra) error {
	switch calls, span := p.MaxExtension(v); {
	case extra.Calls > calls:
		return refuse(BudgetExtensionExhausted, nil,
			"--budget-extra may now be at most %d; for more, start a new run with a larger --budget", calls)
	case extra.Time > span:
		return refuse(WallExtensionExhausted, nil,
			"--wall-clock-extra may now be at most %.0f; for more, start a new run with a larger --max-wall-clock",
			span.Seconds())
	}
	return nil
}

// MaxExtension returns by how much a run may still be extended. Its extensions may
// add up to twice the format's default limits, or to the worst case.
func (p *Plan) MaxExtension(v *run.View) (calls int, span time.Duration) {
	declared, worst := p.Totals()
	calls = int(min(max(2*declared, worst), math.MaxInt32))
	if first := cmp.Or(v.Settings.Calls, new(p.Budget())); v.Budget.Calls != nil {
		calls -= *v.Budget.Calls - *first
	}
	var seconds float64
	for _, b := range p.Boundaries {
		seconds += b.Seconds(p.stageTimeout(v.Settings))
	}
	span = time.Duration(min(2*math.Ceil(1.5*seconds), math.MaxInt32)) * time.Second
	if v.Budget.Time != nil && v.Settings.Time != nil {
		span -= *v.Budget.Time - *v.Settings.Time
	}
	return max(calls, 0), max(span, 0)
}
