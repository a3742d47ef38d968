package soundness

import (
	"flag"
	"fmt"
	"maps"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"dzplan/runtime/internal/soundness/oracle"
	"dzplan/test/testenv"
)

// With fewer runs, the shares that the tests require are left to chance.
const fewRuns = 300

var (
	runsFlag   = testenv.SamplesFlag("runs", fewRuns, 2000, "how many runs to simulate")
	seedFlag   = flag.Uint64("seed", 0, "the number of the first plan")
	shrinkFlag = flag.Bool("shrink", true, "shrink counterexamples")
	findFlag   = flag.Int("find", 1, "stop after this many counterexamples")
)

// The names of some counts.
const (
	plans                = "plans"
	acceptedPlans        = "plans that lint accepts"
	runs                 = "runs"
	runsOfAcceptedPlans  = "runs of plans that lint accepts"
	runsThatReachedGuard = "runs that start a guarded stage"
	runsCutShort         = "runs cut short at a limit"
	guardedStarts        = "starts of guarded stages"
)

// The run must keep its guarantees without lint's help, so refused plans run too, but less often.
const (
	scenariosPerAcceptedPlan = 16
	scenariosPerRefusedPlan  = 6
)

func (s *simulation) violation() *oracle.Violation { return s.oracle.Violation }

// tryPlan simulates the plan with a given number, and returns its first counterexample, if it has one.
func tryPlan(number uint64) (counts, *counterexample, error) {
	root := generate(number)
	p, err := compile(root)
	if err != nil {
		return nil, nil, fmt.Errorf("plan %d does not compile: %w\n%s", number, err, root.source())
	}
	total := counts{plans: 1}
	for _, rule := range p.refusedBy {
		total["plans that lint refuses for "+rule] = 1
	}
	scenarios := uint64(scenariosPerRefusedPlan)
	if p.accepted {
		total[acceptedPlans] = 1
		scenarios = scenariosPerAcceptedPlan
	}
	for i := range scenarios {
		s := simulate(p, newScenario(number*100+i), false)
		total.add(s.counts)
		if v := s.violation(); v != nil {
			return total, &counterexample{p, s.scenario, v.Property}, nil
		}
	}
	if p.accepted {
		total[runsOfAcceptedPlans] = total[runs]
	}
	return total, nil, nil
}

func (c counts) add(more counts) {
	for name, n := range more {
		c[name] += n
	}
}

func (c counts) percent(part, whole string) int { return 100 * c[part] / max(c[whole], 1) }

func TestRunsKeepTheirGuarantees(t *testing.T) {
	type outcome struct {
		counts counts
		found  *counterexample
		err    error
	}
	defer debug.SetGCPercent(debug.SetGCPercent(800)) // the heap is tiny
	began := time.Now()
	total := counts{}
	found := 0
	// Outcomes are read in order, so the result does not depend on the number of processors.
	batch := make([]outcome, min(8*runtime.GOMAXPROCS(0), 1+runsFlag()/scenariosPerAcceptedPlan))
	for first := *seedFlag; total[runs] < runsFlag() && found < *findFlag; first += uint64(len(batch)) {
		var group sync.WaitGroup
		for i := range batch {
			group.Go(func() { batch[i].counts, batch[i].found, batch[i].err = tryPlan(first + uint64(i)) })
		}
		group.Wait()
		for i, o := range batch {
			if total[runs] >= runsFlag() || found >= *findFlag {
				break
			}
			total.add(o.counts)
			switch {
			case o.err != nil:
				found++
				t.Error(o.err)
			case o.found != nil:
				found++
				if *shrinkFlag {
					*o.found = o.found.shrink()
				}
				t.Errorf("plan %d violates %s", first+uint64(i), o.found)
			}
		}
	}

	var report strings.Builder
	for _, name := range slices.Sorted(maps.Keys(total)) {
		fmt.Fprintf(&report, "%8d %s\n", total[name], name)
	}
	t.Logf("lint accepts %d%% of the plans, and %d%% of the runs start a guarded stage; %.0f runs a second\n%s",
		total.percent(acceptedPlans, plans), total.percent(runsThatReachedGuard, runs),
		float64(total[runs])/time.Since(began).Seconds(), &report)
	if t.Failed() || total[runs] < fewRuns {
		return
	}
	// A lint or a run that refused everything would pass the rest of this test.
	assert.GreaterOrEqual(t, total.percent(acceptedPlans, plans), 25, acceptedPlans)
	assert.GreaterOrEqual(t, total.percent(runsThatReachedGuard, runs), 20, runsThatReachedGuard)
	assert.LessOrEqual(t, total.percent(runsCutShort, runs), 3, runsCutShort)
}
