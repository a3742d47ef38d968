package engine

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/internal/values"
	"dzplan/runtime/internal/budget"
	"dzplan/runtime/internal/excerpt"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/run"
)

type loopArgs struct {
	Max    int      `attr:"max"`
	Until  *ir.Expr `attr:"until"`
	Stall  *ir.Expr `attr:"stall"`
	Result *ir.Expr `attr:"result"`
}

func init() {
	register(kind.Loop, runLoop, fieldFuncs{
		kind.FieldRounds: countField,
		kind.FieldDiff:   diffField,
		kind.FieldResult: setByBody(kind.FieldResult),
	})
}

type loop struct {
	task  *task
	args  loopArgs
	round int
	stall cty.Value // as of the round before
}

func runLoop(t *task, args loopArgs) {
	if args.Max == 0 {
		t.fail(run.Failf(run.BadValue, "the loop has no `max`"))
		return
	}
	l := &loop{task: t, args: args}
	t.runContainer(budget.Uncapped, args.Max, func() { l.beginRound(t.frame, initialState) })
}

// beginRound starts a round, with its state evaluated in env.
func (l *loop) beginRound(env *frame, value func(*ir.State) *ir.Expr) {
	t := l.task
	states, err := env.evalStates(t.stage, value)
	if err != nil {
		l.end(failureOf(err))
		return
	}
	if l.round > 0 {
		env.releaseValues()
	}
	l.round++
	f := t.newFrame(t.addr.At(strconv.Itoa(l.round)), t.lineage)
	f.round = l.round
	f.states = states
	f.enter(func(body frameResult) {
		if !t.endIfIncomplete(body, history.Ended{Count: l.round}) {
			l.endRound(f)
		}
	})
}

// endRound ends the loop after a completed round, or begins another.
func (l *loop) endRound(f *frame) {
	last := l.round == l.args.Max
	done := last
	var err error
	if l.args.Until != nil {
		done, err = f.evalBool(l.args.Until)
	}
	stall := null
	if err == nil && !done {
		stall, err = f.eval(l.args.Stall)
	}
	switch {
	case err != nil:
		l.end(failureOf(err))
	case done:
		if failure := l.keepResult(f); l.task.isCutOffByStop(failure) {
			l.task.abandon()
		} else {
			l.end(failure)
		}
	case l.task.engine.stopped != "": // it has not run out: the run is ending under it
		l.task.abandon()
	case l.args.Stall != nil && l.round > 1 && values.Same(stall, l.stall):
		l.giveUp(f, run.Failf(run.NoProgress, "round %d ended just as round %d did", l.round, l.round-1))
	case last:
		l.giveUp(f, run.Failf(run.NotConverged, "`%s` was still false after %d of %[2]d rounds", l.args.Until, l.round))
	default:
		l.stall = stall
		l.beginRound(f, nextState)
	}
}

func (l *loop) keepResult(f *frame) *run.Failure {
	result, failure := f.evalResult(l.args.Result)
	if failure == nil {
		l.task.setField(kind.FieldResult, result)
	}
	return failure
}

// giveUp fails the loop but keeps its last result, if it has one, for a plan that allows the failure.
func (l *loop) giveUp(f *frame, failure *run.Failure) {
	_ = l.keepResult(f)
	const most = 3
	stages := unsuccessfulStages(f)
	for _, t := range stages[:min(len(stages), most)] {
		failure.Detail += "\n" + describeResult(t)
	}
	if len(stages) == 0 {
		failure.Detail += describeMissingVerdict(f)
	}
	l.end(failure)
}

// describeMissingVerdict returns lines on a round that skipped a check or review. They quote
// its agents, whose replies are then the only account of what went wrong.
func describeMissingVerdict(f *frame) string {
	var skipped, replies string
	for _, s := range f.block.Stages {
		t := f.task(s.Name)
		switch {
		case t.ended == nil:
		case t.ended.State == history.Skipped && t.traits().Judges && skipped == "":
			skipped = fmt.Sprintf("\n%s was skipped: %s", t.addr, t.ended.Why)
		case t.ended.State == history.OK && t.traits().Authors():
			changed := "no file"
			if len(t.ended.Files) > 0 {
				changed = shortList(t.ended.Files)
			}
			replies += fmt.Sprintf("\n%s changed %s", t.addr, changed)
			if said := lastLines(t.ended.Text); said != "" {
				replies += ", and its reply ended" + said
			}
		}
	}
	if skipped == "" {
		return ""
	}
	return skipped + replies
}

// unsuccessfulStages returns the checks and reviews of a round that said no, and its
// stages that failed. Of an inner loop it takes the last round.
func unsuccessfulStages(f *frame) (stages []*task) {
	for _, s := range f.block.Stages {
		t := f.task(s.Name)
		switch {
		case t.ended == nil:
		case t.ended.State == history.Failed, t.ended.State == history.No && (t.ended.Exit != nil || t.ended.Review != nil):
			stages = append(stages, t)
		case t.container != nil:
			frames := t.container.frames
			if t.traits().Body == kind.Repeated {
				frames = frames[max(len(frames)-1, 0):]
			}
			for _, inner := range frames {
				stages = append(stages, unsuccessfulStages(inner)...)
			}
		}
	}
	return stages
}

// describeResult says why a stage was unsuccessful, with an excerpt of a check's output.
func describeResult(t *task) string {
	const limit = 1500 // bytes
	ended := t.ended
	if ended.Failure != nil {
		return fmt.Sprintf("%s failed: %.*s", t.addr, limit, ended.Failure.Detail)
	}
	if ended.Review != nil {
		return fmt.Sprintf("%s said no: %.*s", t.addr, limit, parseVerdict(ended.Text).report())
	}
	text := fmt.Sprintf("%s exited with %d", t.addr, ended.Exit.Code)
	log := strings.NewReader(strings.TrimSpace(ended.Exit.Log))
	output, _ := excerpt.Failures(log, limit) // reading a string cannot fail
	if output != "" {
		text += ":\n" + output
	}
	return text + passEnvHint(ended.Exit, t.passEnv)
}

func (l *loop) end(failure *run.Failure) {
	ended := history.Ended{State: history.OK, Count: l.round, Failure: failure}
	if failure != nil {
		ended.State = history.Failed
	}
	l.task.end(ended)
}
