package cuefront

import (
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/lang/diag"
	"dzplan/lang/syntax"
)

func TestMemoryLimit(t *testing.T) {
	stop := make(chan struct{})
	defer close(stop)
	runtime.GC()
	_, diags := withLimits("a.cue", &evalLimits{memory: 1 << 20, time: time.Hour}, func() (*syntax.File, diag.List) {
		hoard := make([]byte, 64<<20)
		runtime.GC()
		<-stop
		runtime.KeepAlive(hoard)
		return nil, nil
	})
	require.Len(t, diags, 1)
	assert.Contains(t, diags[0].Message, "more than the limit of 1 MiB of memory")
}

func TestPanicBecomesAnError(t *testing.T) {
	_, diags := withLimits("a.cue", perPlan, func() (*syntax.File, diag.List) { panic("unreachable") })
	require.Len(t, diags, 1)
	assert.Equal(t, "CUE failed on this plan: unreachable", diags[0].Message)
}

func TestTimeLimitBlocksOtherPlans(t *testing.T) {
	var stop atomic.Bool
	defer stop.Store(true)
	limit := &evalLimits{memory: 1 << 40, time: 50 * time.Millisecond}
	_, diags := withLimits("a.cue", limit, func() (*syntax.File, diag.List) {
		for !stop.Load() {
			runtime.Gosched()
		}
		return nil, nil
	})
	require.Len(t, diags, 1)
	assert.Contains(t, diags[0].Message, "more than the limit of 50ms of processor time")

	next := func() diag.List {
		_, diags := withLimits("b.cue", limit, func() (*syntax.File, diag.List) { return &syntax.File{}, nil })
		return diags
	}
	diags = next()
	require.Len(t, diags, 1)
	assert.Equal(t, "b.cue:1:1: error: the plan was not checked: CUE passed a limit on a.cue, and cannot be stopped [syntax]", diags[0].String())
	stop.Store(true)
	assert.Eventually(t, func() bool { return next() == nil }, time.Minute, time.Millisecond)
}
