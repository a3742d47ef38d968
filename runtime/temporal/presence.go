package temporal

// The server lists who polls a task queue. A worker polls a queue for each of its
// backends, under a name that says how the backend is billed, so a command can
// learn all that the engine needs without waiting for any worker.

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	enumspb "go.temporal.io/api/enums/v1"

	"dzplan/compiler/ir"
	"dzplan/internal/sleep"
	"dzplan/runtime/backend"
	"dzplan/runtime/run"
)

// workerGrace is how long a worker that was started a moment ago is waited for.
const workerGrace = 8 * time.Second

func identity(status backend.Status) string {
	host, _ := os.Hostname() // only a label
	name := fmt.Sprintf("%d@%s", os.Getpid(), host)
	if status.Metered {
		name += " metered"
	}
	if status.Metered && !status.Priced {
		name += " unpriced"
	}
	return name
}

// pollers returns the identities of those who have polled a queue lately.
func (l *connection) pollers(ctx context.Context, queue string) (identities []string, err error) {
	limited, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	description, err := l.client.DescribeTaskQueue(limited, queue, enumspb.TASK_QUEUE_TYPE_ACTIVITY)
	if err != nil {
		return nil, l.describeError(ctx, err)
	}
	for _, p := range description.GetPollers() {
		identities = append(identities, p.GetIdentity())
	}
	return identities, nil
}

// awaitPoller returns once somebody polls a queue.
func (l *connection) awaitPoller(ctx context.Context, queue string, grace time.Duration) error {
	for deadline := time.Now().Add(grace); ; sleep.For(ctx, 100*time.Millisecond) {
		if identities, err := l.pollers(ctx, queue); err != nil || len(identities) > 0 {
			return err
		} else if time.Now().After(deadline) {
			return l.noWorker()
		}
	}
}

func (l *connection) noWorker() error {
	return run.Failf(run.HostFailed, "no worker answers on task queue %q at %s; if none is running, start one with `dzplan-temporal worker`", l.TaskQueue, l.Address)
}

// Backends tells how a program's backends stand among the workers, by name.
// If there is no worker, a detaching host takes it that one will come with all.
func (h *Host) Backends(ctx context.Context, p *ir.Program) (map[string]backend.Status, error) {
	grace := workerGrace
	if h.detach {
		grace = 0
	}
	noWorkers := h.awaitPoller(ctx, h.TaskQueue, grace)
	if noWorkers != nil && !h.detach {
		return nil, noWorkers
	}
	statuses := map[string]backend.Status{}
	for _, b := range p.Backends {
		identities, err := h.pollers(ctx, h.queues().Presence(b))
		say := func(word string) bool {
			return slices.ContainsFunc(identities, func(id string) bool { return slices.Contains(strings.Fields(id), word) })
		}
		switch {
		case err != nil:
			return nil, err
		case noWorkers != nil:
			statuses[b.Name] = backend.Status{Installed: true, Metered: b.Billing != "subscription", Priced: b.Price != nil}
		case len(identities) == 0:
			statuses[b.Name] = backend.Status{Remedy: h.queues().NoWorkerHint(b)}
		default:
			statuses[b.Name] = backend.Status{Installed: true, Credential: "each worker's own credential", Metered: say("metered"), Priced: !say("unpriced")}
		}
	}
	return statuses, nil
}
