package cuefront

import (
	"runtime/metrics"
	"sync/atomic"
	"time"

	"dzplan/internal/limits"
	"dzplan/internal/ruleid"
	"dzplan/lang/diag"
	"dzplan/lang/syntax"
)

const generateLess = "generate less; a fanout repeats stages without copying them"

// evalLimits are the memory and time that evaluating one plan may take.
type evalLimits struct {
	memory uint64 // live bytes; with its garbage the heap comes to about twice that
	time   time.Duration

	runaway atomic.Pointer[string] // the name of a plan that overran it, while that is still being evaluated
}

// perPlan is over ten times what a plan of 4,000 generated stages needs.
var perPlan = &evalLimits{memory: 256 << 20, time: 5 * time.Second}

// withLimits calls parse, and returns an error if it panics or exceeds the limits.
//
// CUE cannot be interrupted, so an evaluation that exceeds them keeps running. A
// command then has time to print the error and exit before the system kills it.
// Until that evaluation ends, no other is started: memory and time are measured for
// the whole process, so the new one would be blamed, and an editor would start
// another runaway evaluation with each keystroke.
//
// Both elapsed time and processor time must exceed the limit. The first alone would
// blame a plan for a busy machine, and the second alone for other goroutines.
func withLimits(name string, limit *evalLimits, parse func() (*syntax.File, diag.List)) (*syntax.File, diag.List) {
	type result struct {
		file  *syntax.File
		diags diag.List
	}
	top := diag.Range{File: name, Start: diag.Pos{Line: 1, Column: 1}, End: diag.Pos{Line: 1, Column: 1}}
	if other := limit.runaway.Load(); other != nil {
		return nil, blockedByRunaway(top, *other)
	}
	ceiling := memoryInUse() + limit.memory
	began := time.Now()
	busyBefore := processorTime()
	done, ended := make(chan result, 1), make(chan struct{})
	go func() {
		var r result
		defer func() {
			if cause := recover(); cause != nil {
				r.diags = diag.List{diag.Errorf(ruleid.Syntax, top, "CUE failed on this plan: %v", cause).
					WithFix("see whether `cue eval` can read it")}
			}
			done <- r
			close(ended)
		}()
		r.file, r.diags = parse()
	}()
	tick := time.NewTicker(20 * time.Millisecond)
	defer tick.Stop()
	for {
		select {
		case r := <-done:
			return r.file, r.diags
		case <-tick.C:
		}
		var d diag.Diagnostic
		switch {
		case memoryInUse() > ceiling:
			d = diag.Errorf(ruleid.Syntax, top, "%s %d MiB of memory", limits.CUEExceeded, limit.memory>>20).WithFix(generateLess)
		case min(time.Since(began), processorTime()-busyBefore) > limit.time:
			d = diag.Errorf(ruleid.Syntax, top, "%s %v of processor time", limits.CUEExceeded, limit.time).
				WithFix("shorten its comprehensions and chains of references; " +
					"a fanout repeats stages without copying them")
		default:
			continue
		}
		if other := limit.abandon(name, ended); other != nil {
			return nil, blockedByRunaway(top, *other)
		}
		return nil, diag.List{d}
	}
}

// abandon notes a runaway until it has ended. It returns an earlier one, if there is one.
func (a *evalLimits) abandon(name string, ended <-chan struct{}) (earlier *string) {
	if !a.runaway.CompareAndSwap(nil, &name) {
		return a.runaway.Load()
	}
	go func() {
		<-ended
		a.runaway.Store(nil)
	}()
	return nil
}

func blockedByRunaway(at diag.Range, runaway string) diag.List {
	d := diag.Errorf(ruleid.Syntax, at,
		"the plan was not checked: CUE passed a limit on %s, and cannot be stopped", runaway)
	return diag.List{d.WithFix("fix that plan; in an editor, then restart the language server")}
}

// memoryInUse counts stacks twice, so that the limit comes before Go's own on a stack, which is fatal.
func memoryInUse() uint64 {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64() + 2*samples[1].Value.Uint64()
}
