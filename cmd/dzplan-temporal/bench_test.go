package main

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"dzplan/test/testenv"
)

// BenchmarkFanout runs 2,000 commands that are all ready at once. A server fails
// a workflow at 51,200 events or 50 MB of history, or 2,000 pending activities.
func BenchmarkFanout(b *testing.B) {
	m := newTeam(b, testenv.Temporal(b), "scale")
	m.worker("north", 8)
	var events, bytes, pending, activities, executions int
	for b.Loop() {
		id := fmt.Sprint("fanout-", time.Now().UnixNano())
		require.EqualValues(b, 2000, m.start("run", "fanout.hcl", "--run-id", id, "--json").exits(0).Outputs["done"])

		b.StopTimer()
		histories := m.histories(id)
		activities, executions = 0, len(histories)
		for _, history := range histories {
			h := m.measure(history)
			events, bytes, pending, activities = max(events, h.events), max(bytes, h.bytes), max(pending, h.pending), activities+h.activities
		}
		b.StartTimer()
	}
	for unit, n := range map[string]int{"most-events": events, "most-bytes": bytes, "most-pending": pending, "activities": activities, "executions": executions} {
		b.ReportMetric(float64(n), unit)
	}
	require.Less(b, events, 51200)
	require.Less(b, bytes, 50<<20)
	require.Less(b, pending, 2000)
}

type measure struct{ events, bytes, pending, activities int }

func (m *team) measure(events string) (h measure) {
	var history struct {
		Events []struct {
			EventType                          string
			WorkflowTaskStartedEventAttributes struct {
				HistorySizeBytes int `json:",string"`
			}
		}
	}
	require.NoError(m, json.Unmarshal([]byte(events), &history))
	open := 0
	for _, e := range history.Events {
		switch e.EventType {
		case "EVENT_TYPE_ACTIVITY_TASK_SCHEDULED":
			open, h.activities = open+1, h.activities+1
		case "EVENT_TYPE_ACTIVITY_TASK_COMPLETED":
			open--
		}
		h.pending, h.bytes = max(h.pending, open), max(h.bytes, e.WorkflowTaskStartedEventAttributes.HistorySizeBytes)
	}
	h.events = len(history.Events)
	return h
}

// BenchmarkWorkers runs 32 agents that sleep for five seconds, on one worker of
// two slots and then on four.
func BenchmarkWorkers(b *testing.B) {
	server := testenv.Temporal(b)
	took := func(workers int) float64 {
		m := newTeam(b, server, "scale")
		m.queue = fmt.Sprint("workers-", time.Now().UnixNano())
		for range workers {
			defer m.worker("north", 2).kill()
		}
		began := time.Now()
		m.start("run", "sleepers.hcl").exits(0)
		return time.Since(began).Seconds()
	}
	for b.Loop() {
		one, four := took(1), took(4)
		b.ReportMetric(one, "s-on-one")
		b.ReportMetric(four, "s-on-four")
		b.ReportMetric(one/four, "speedup")
	}
}
