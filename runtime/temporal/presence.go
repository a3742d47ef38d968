package temporal

// The server lists the pollers of each task queue. A worker polls one queue for each
// of its backends, with an identity that says how the backend is billed, such as
// "412@build3 metered". So a client learns each backend's status from the server
// alone, without waiting for a worker to answer.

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
	"dzplan/runtime/internal/validate"
	"dzplan/runtime/run"
)

// workerGrace is how long to wait for a worker that may have just started.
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

// canConfine is in the identity with which a worker polls for commands, if its sandbox can start.
const canConfine = "sandbox"

// requireSandbox refuses a run that confines a stage, if there are workers and none can start a sandbox.
func (h *Host) requireSandbox(ctx context.Context, p *ir.Program, forced bool) error {
	return validate.Sandbox(p, forced, func() error {
		identities, err := h.pollers(ctx, h.queues().Commands())
		confines := func(id string) bool { return slices.Contains(strings.Fields(id), canConfine) }
		if err != nil || len(identities) == 0 || slices.ContainsFunc(identities, confines) {
			return err
		}
		return run.Failf(run.SandboxUnavailable, "no worker on task queue %q can start a sandbox; "+
			"run `dzplan doctor` on one, do what it says, and restart the worker", h.TaskQueue)
	})
}

// pollers returns the identities of the workers that have polled a queue recently.
func (c *connection) pollers(ctx context.Context, queue string) (identities []string, err error) {
	limited, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	description, err := c.client.DescribeTaskQueue(limited, queue, enumspb.TASK_QUEUE_TYPE_ACTIVITY)
	if err != nil {
		return nil, c.describeError(ctx, err)
	}
	for _, p := range description.GetPollers() {
		identities = append(identities, p.GetIdentity())
	}
	return identities, nil
}

// awaitPoller returns once a worker polls a queue, and fails if none does in time.
func (c *connection) awaitPoller(ctx context.Context, queue string, grace time.Duration) error {
	deadline := time.Now().Add(grace)
	for {
		identities, err := c.pollers(ctx, queue)
		if err != nil || len(identities) > 0 {
			return err
		}
		if time.Now().After(deadline) {
			return c.noWorker()
		}
		sleep.For(ctx, 100*time.Millisecond) // pollers fails if ctx ends
	}
}

func (c *connection) noWorker() error {
	return run.Failf(run.HostFailed, "no worker answers on task queue %q at %s; "+
		"if none is running, start one with `dzplan-temporal worker`", c.TaskQueue, c.Address)
}

// Backends returns the status of a program's backends among the workers, by name.
// If there is no worker, a detaching host assumes that one will start with all of them.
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
	for _, b := range p.AllBackends() {
		identities, err := h.pollers(ctx, h.queues().Presence(b))
		anyHas := func(word string) bool {
			return slices.ContainsFunc(identities, func(id string) bool {
				return slices.Contains(strings.Fields(id), word)
			})
		}
		switch {
		case err != nil:
			return nil, err
		case noWorkers != nil:
			statuses[b.Name] = backend.Status{
				Installed: true, Metered: b.Billing != "subscription", Priced: b.Price != nil,
			}
		case len(identities) == 0:
			statuses[b.Name] = backend.Status{Remedy: h.queues().NoWorkerHint(b)}
		default:
			statuses[b.Name] = backend.Status{
				Installed: true, Credential: "each worker's own credential",
				Metered: anyHas("metered"), Priced: !anyHas("unpriced"),
			}
		}
	}
	return statuses, nil
}
