package live

import (
	"fmt"
	"strings"

	"dzplan/cmd/internal/humanize"
	"dzplan/internal/kind"
	"dzplan/runtime/run"
)

// row returns the row of one stage, round or item.
func (s snapshot) row(stage *run.Stage, depth int) row {
	r := row{depth: depth, state: stage.State, name: shortName(stage), model: stage.Model, detail: s.detail(stage)}
	switch {
	case stage.StartedAt.IsZero():
	case !stage.EndedAt.IsZero():
		r.time = clock(stage.EndedAt.Sub(stage.StartedAt))
	case s.view.Status == run.Running:
		r.time = clock(s.now.Sub(stage.StartedAt))
	}
	return r
}

func shortName(s *run.Stage) string {
	switch s.Kind {
	case run.Round:
		return "round " + s.Name
	case run.Item:
		return "[" + humanize.FirstLine(s.Name) + "]"
	}
	return s.Name[strings.LastIndexByte(s.Name, '.')+1:]
}

func (s snapshot) detail(stage *run.Stage) string {
	switch {
	case stage.Kind == run.Round, stage.Kind == run.Item && stage.Failure == nil:
		return ""
	case kind.Of(stage.Kind).AsksPerson && stage.State == run.StageOK && stage.Text != "true":
		return humanize.FirstLine(stage.Text)
	case stage.State == run.StageOK: // which its mark says
		return strings.TrimPrefix(strings.TrimPrefix(humanize.Outcome(stage), "ok"), ": ")
	case stage.Failure != nil && stage.Failure.Stage != stage.Address && stage.Address.Contains(stage.Failure.Stage):
		return "failed at " + string(stage.Failure.Stage) // whose own row says why
	case stage.State.Final():
		return humanize.Outcome(stage)
	case stage.Hold != nil:
		return humanize.Hold(*stage.Hold)
	case stage.State == run.StagePending:
		return ""
	case kind.Of(stage.Kind).Body == kind.Repeated:
		return fmt.Sprintf("round %d of %d", max(len(stage.Stages), 1), stage.Total)
	case kind.Of(stage.Kind).Body == kind.PerItem:
		return itemProgress(stage)
	case stage.State == run.StageInterrupted:
		return "interrupted"
	}
	return s.activity(stage)
}

// activity says what a running stage is doing.
func (s snapshot) activity(stage *run.Stage) string {
	n := len(stage.Attempts)
	switch {
	case n == 0:
		return humanize.FirstLine(stage.Description)
	case stage.Attempts[n-1].Fault != nil: // and the next has not begun
		fault := stage.Attempts[n-1].Fault
		return humanize.Join(": ", "will try again", string(fault.Class), humanize.FirstLine(fault.Detail))
	case n > 1:
		return humanize.Join(": ", fmt.Sprintf("try %d", n), s.actions[stage.Address])
	}
	return s.actions[stage.Address]
}

func itemProgress(fanout *run.Stage) string {
	const barWidth = 10
	count := map[run.State]int{}
	for _, item := range fanout.Stages {
		count[item.State]++
	}
	ended := count[run.StageOK] + count[run.StageFailed]
	filled := min(barWidth*ended/max(fanout.Total, 1), barWidth)
	text := fmt.Sprintf("%d/%d %s%s",
		ended, fanout.Total, strings.Repeat("█", filled), strings.Repeat("░", barWidth-filled))
	var counts []string
	for _, state := range []run.State{run.StageRunning, run.StageWaiting, run.StageFailed} {
		if count[state] > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", count[state], state))
		}
	}
	return humanize.Join(" ", text, strings.Join(counts, ", "))
}
