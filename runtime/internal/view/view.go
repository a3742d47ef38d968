// Package view turns a run's history into what people are shown: a view of
// the whole, and events for each record.
package view

import (
	"cmp"
	"slices"
	"strconv"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/runtime/internal/engine"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/internal/provenance"
	"dzplan/runtime/run"
)

// Of returns the view of a run that has begun. Alive says whether a host is
// working on it, which the history cannot know.
//
// The program gives the tree its shape, so that stages yet to start are in it,
// and the history fills it in.
func Of(p *ir.Program, h *history.History, alive bool) *run.View {
	v := &run.View{
		ID: h.Settings.ID, Plan: p.Plan.Name, Digest: h.Digest, Program: p,
		StartedAt: h.OpenedAt, UpdatedAt: h.At, Elapsed: h.Elapsed,
		Settings: h.Settings, Budget: engine.Budget(p, h), Spent: h.Spent[""], Status: run.Interrupted,
	}
	switch {
	case h.Closed != nil:
		result := h.Closed.Result
		result.Holds = slices.Clone(result.Holds)
		for i, hold := range result.Holds {
			result.Holds[i].Answered = isAnswered(hold, h.Instances[hold.Stage])
		}
		v.Status = result.Status
		v.Result = &result
		v.Holds = result.Holds
	case alive:
		v.Status = run.Running
	}
	v.Warnings = h.SortedWarnings()
	for _, received := range h.Messages {
		v.Messages = append(v.Messages, received.Message)
	}
	index := provenance.Of(h)
	v.Debts = index.Debts(p)
	switch {
	case v.Result != nil && v.Result.Evidence != nil:
		v.Evidence = v.Result.Evidence
	case v.Status != run.Running:
		v.Evidence = index.Evidence()
	}
	b := builder{h: h, index: index, running: v.Status == run.Running, keys: keysOf(h), applied: appliedPatches(h)}
	v.Stages = b.block(p.Plan.Body, "", "")
	if v.Status == run.Running || v.Status == run.Interrupted && v.Holds == nil {
		for _, in := range h.Order {
			if in.Hold != nil {
				v.Holds = append(v.Holds, *holdOf(in))
			}
		}
	}
	return v
}

type builder struct {
	h       *history.History
	index   *provenance.Index
	running bool
	keys    map[ir.Address][]string // the rounds or items of each loop or fanout
	applied map[patchID]bool
}

// keysOf finds the rounds and items in the addresses that the run has reached.
func keysOf(h *history.History) map[ir.Address][]string {
	keys, seen := map[ir.Address][]string{}, map[ir.Address]bool{}
	for _, in := range h.Order {
		if in.Unreached {
			continue
		}
		segments, _ := in.Address.Segments() // one that is malformed has no place in the tree
		var addr ir.Address
		for _, s := range segments {
			container := addr.Child(s.Name)
			addr = container
			if !s.HasKey {
				continue
			}
			addr = container.At(s.Key)
			if !seen[addr] {
				seen[addr] = true
				keys[container] = append(keys[container], s.Key)
			}
		}
	}
	for _, list := range keys {
		slices.SortStableFunc(list, func(a, b string) int { return cmp.Compare(index(a), index(b)) })
	}
	return keys
}

// index is a round's or list item's number. Keys that are names all rank alike.
func index(key string) int {
	n, _ := strconv.Atoi(key)
	return n
}

// block returns a block's stages. Calls is the path of calls that leads to it.
func (b builder) block(block *ir.Block, scope, calls ir.Address) []*run.Stage {
	if block == nil {
		return nil
	}
	stages := make([]*run.Stage, len(block.Stages))
	for i, def := range block.Stages {
		addr, name := scope.Child(def.Name), calls.Child(def.Name)
		s := b.node(addr)
		s.Name = string(name)
		s.Kind = def.Kind
		s.Description = def.Text(kind.AttrDescription)
		s.Range = def.Range
		switch body := kind.Of(def.Kind).Body; {
		case s.State == run.StageSkipped:
		case body == kind.Repeated:
			s.Stages = b.parts(def, run.Round, addr, calls)
		case body == kind.PerItem:
			s.Stages = b.parts(def, run.Item, addr, calls)
		case def.Planner() != "":
			s.Generated = b.node(scope.Child(def.Planner())).Generated
			if s.Generated != nil {
				s.Stages = b.block(s.Generated.Plan.Body, addr, name)
			}
		case body == kind.Callee:
			s.Stages = b.block(def.Inner(), addr, name)
		default:
			s.Stages = b.block(def.Inner(), addr, calls)
		}
		sumUp(s)
		stages[i] = s
	}
	return stages
}

// parts returns the rounds or items of the container at addr.
func (b builder) parts(def *ir.Stage, partKind kind.Name, addr, calls ir.Address) []*run.Stage {
	var parts []*run.Stage
	for _, key := range b.keys[addr] {
		s := b.node(addr.At(key))
		s.Name = key
		s.Kind = partKind
		s.Stages = b.block(def.Body, s.Address, calls)
		if !s.State.Final() {
			inferState(s, def.Body, b.active())
		}
		sumUp(s)
		parts = append(parts, s)
	}
	return append(parts, b.heldBack(addr, parts)...)
}

// heldBack returns the items of a fanout that did not start because one that they need failed.
func (b builder) heldBack(addr ir.Address, started []*run.Stage) []*run.Stage {
	in := b.h.Instances[addr]
	if in == nil || in.Ended == nil || len(in.Ended.HeldBack) == 0 {
		return nil
	}
	shown := map[string]bool{}
	for _, item := range started {
		shown[item.Name] = true
	}
	var items []*run.Stage
	for _, key := range in.Ended.HeldBack {
		if !shown[key] {
			items = append(items, &run.Stage{
				Address: addr.At(key), Name: key, Kind: run.Item, State: run.StageSkipped, Why: "it needs an item that did not succeed",
			})
		}
	}
	return items
}

// active is the state of what has begun and not ended.
func (b builder) active() run.State {
	if b.running {
		return run.StageRunning
	}
	return run.StageInterrupted
}

func (b builder) node(addr ir.Address) *run.Stage {
	in := b.h.Instances[addr]
	if in == nil {
		return &run.Stage{Address: addr, State: run.StagePending}
	}
	s := stageOf(in)
	if s.State == run.StageRunning {
		s.State = b.active()
	}
	if s.Commit != "" && b.index.CommitIsGone(in) {
		s.Commit = ""
		s.Branch = ""
	}
	if s.Patch != "" {
		s.Applied = b.applied[idOf(*in.Ended.Patch)]
	}
	for i := range in.Calls {
		a := attemptOf(in, i)
		a.Interrupted = a.Interrupted || a.EndedAt.IsZero() && !b.running
		s.Attempts = append(s.Attempts, a)
	}
	return s
}

// inferState gives a round or item the state and times that its stages imply.
func inferState(part *run.Stage, body *ir.Block, active run.State) {
	part.State = run.StageOK
	failed, busy := false, false
	for i, s := range part.Stages {
		if part.StartedAt.IsZero() || !s.StartedAt.IsZero() && s.StartedAt.Before(part.StartedAt) {
			part.StartedAt = s.StartedAt
		}
		if !s.State.Final() {
			part.State = active
		}
		busy = busy || s.State == run.StageRunning
		failed = failed || s.State == run.StageFailed && !body.Stages[i].Flag(kind.AttrAllowFailure)
	}
	if failed && !busy {
		part.State = run.StageFailed
	}
	for _, s := range part.Stages {
		if part.State.Final() && s.EndedAt.After(part.EndedAt) {
			part.EndedAt = s.EndedAt
		}
	}
}

// sumUp adds to a container the spend and the waiting of what is inside it.
func sumUp(container *run.Stage) {
	waiting, busy := false, false
	for _, s := range container.Stages {
		container.Spent = container.Spent.Plus(s.Spent)
		waiting = waiting || s.State == run.StageWaiting
		busy = busy || s.State == run.StageRunning
	}
	if waiting && !busy && !container.State.Final() {
		container.State = run.StageWaiting
	}
}
