package view

import (
	"encoding/json"

	"dzplan/runtime/internal/history"
	"dzplan/runtime/run"
)

// stageOf returns what the history alone says of an instance, attempts aside.
func stageOf(in *history.Instance) *run.Stage {
	s := &run.Stage{
		Address: in.Address, Name: in.Name, Kind: in.Kind, State: run.StagePending,
		Hold: holdOf(in), Tries: in.Tries, Total: in.Total,
	}
	for _, c := range in.Calls {
		s.Spent = s.Spent.Plus(spendOf(c))
		s.Model = c.Route.String()
		s.Family = c.Route.Family
	}
	if in.StartSeq > 0 {
		s.State = run.StageRunning
		s.StartedAt = in.StartedAt
	}
	if in.Hold != nil {
		s.State = run.StageWaiting
	}
	if in.Ended != nil {
		s.EndedAt = in.EndedAt
		if in.StartSeq == 0 && in.Ended.State != history.Skipped {
			s.StartedAt = in.EndedAt // it took no time, as a gate does
		}
		addEnding(s, in.Ended)
	}
	return s
}

// holdOf returns a copy of an instance's hold, or nil.
func holdOf(in *history.Instance) *run.Hold {
	if in.Hold == nil {
		return nil
	}
	hold := *in.Hold
	hold.Answered = isAnswered(hold, in)
	return &hold
}

func isAnswered(hold run.Hold, in *history.Instance) bool {
	return hold.Reason == run.PlanPause && in != nil && in.Answer != nil
}

func addEnding(s *run.Stage, e *history.Ended) {
	s.State = run.State(e.State)
	s.Failure = e.Failure
	s.Why = e.Why
	s.Accepted = e.Accepted
	if e.Waiver != nil {
		s.State = run.StageWaived
	}
	s.Text = e.Text
	s.Generated = e.Generated
	s.Comment = e.Comment
	s.By = e.AnsweredBy
	s.TimedOut = e.TimedOut
	s.Count = e.Count
	if e.Route != "" {
		s.Model = e.Route
		s.Family = e.Family
	}
	files := e.Files
	if e.Patch != nil {
		s.Patch = e.Patch.Path
		files = e.Patch.Files
	}
	for _, f := range files {
		s.Files = append(s.Files, string(f))
	}
	if r := e.Review; r != nil {
		s.Verdict = &run.Verdict{}
		if json.Unmarshal([]byte(e.Text), s.Verdict) != nil {
			s.Verdict = &run.Verdict{Summary: e.Text}
		}
		s.Verdict.Grade = r.Grade
		s.Verdict.Authors = r.Authors
		s.Verdict.Debt = r.Debt
	}
	if x := e.Exit; x != nil {
		s.Exit = &run.Exit{Code: x.Code, TimedOut: x.TimedOut, Log: x.Log, Withheld: x.Withheld}
	}
	if a := e.Applied; a != nil {
		s.Commit = a.Commit
		s.Branch = a.Branch
	}
}

func attemptOf(in *history.Instance, i int) run.Attempt {
	c := in.Calls[i]
	a := run.Attempt{Try: i + 1, Route: c.Route.String(), StartedAt: c.StartedAt, EndedAt: c.EndedAt, Spent: spendOf(c)}
	if done := c.Called; done != nil {
		a.Model = done.Model
		a.Families = done.Families
		a.Fault = done.Fault
		a.Interrupted = done.Interrupted
		a.InputTokens = done.Input
	}
	return a
}

func spendOf(c *history.Call) run.Spend {
	if c.Called == nil {
		return run.Spend{Calls: 1}
	}
	return c.Called.Spend
}
