package showcmd

import (
	"bufio"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"dzplan/cmd/internal/cli"
	"dzplan/cmd/internal/humanize"
	"dzplan/internal/safetext"
	"dzplan/runtime/run"
)

// damaged is the status in a list of a run that cannot be read.
const damaged run.Status = "damaged"

// NewRuns returns the runs command, for a host that is a [Lister].
func NewRuns(connect Connect) *cobra.Command {
	var project string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "runs",
		Short: "List the project's runs",
		Long: `Runs lists the project's runs, the one last active first. A run whose process was
killed is interrupted, and one whose records cannot be read is damaged.`,
		Example: `  dzplan runs
  dzplan runs --json | jq -r '.runs[] | select(.status == "paused") | .id'`,
		Args: cli.Arguments(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			s, err := open(cmd, project, connect)
			if err != nil {
				return err
			}
			runs, err := s.list()
			if err != nil {
				return withAdvice(err)
			}
			if asJSON {
				return safetext.WriteJSON(s.Out, listJSON{"dzplan-runs/1", runs})
			}
			return s.writeList(runs)
		},
	}
	cli.ProjectFlag(cmd, &project)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the list as one line of JSON")
	return cmd
}

type listJSON struct {
	Schema string   `json:"schema"`
	Runs   []listed `json:"runs"`
}

// A listed is one run of a list. A damaged one has only an id, status and detail.
type listed struct {
	ID        string        `json:"id"`
	Status    run.Status    `json:"status"`
	Reason    run.Reason    `json:"reason,omitempty"`
	Detail    string        `json:"detail,omitempty"`
	Plan      string        `json:"plan,omitempty"`
	StartedAt time.Time     `json:"started_at,omitzero"`
	UpdatedAt time.Time     `json:"updated_at,omitzero"`
	Elapsed   time.Duration `json:"elapsed,omitempty"`
	Spent     *run.Spend    `json:"spent,omitempty"`
	Mocked    bool          `json:"mocked,omitempty"`
}

func (s *inspector) list() ([]listed, error) {
	lister, ok := s.host.(Lister)
	if !ok {
		return nil, errors.New("this host cannot list its runs")
	}
	ids, err := lister.List(s.cmd.Context())
	runs := []listed{}
	for _, id := range ids {
		v, err := s.inspect(s.cmd.Context(), id)
		switch failure, named := errors.AsType[*run.Failure](err); {
		case named && failure.Reason == run.RunNotFound: // cleaned meanwhile, or killed before its first record
		case err != nil:
			runs = append(runs, listed{ID: id, Status: damaged, Detail: err.Error()})
		default:
			runs = append(runs, listed{
				id, v.Status, reasonOf(v), humanize.StopReason(v), v.Plan, v.StartedAt, v.UpdatedAt,
				v.Elapsed, new(v.Spent), v.Settings.Mocked,
			})
		}
	}
	return runs, err
}

func (s *inspector) writeList(runs []listed) error {
	if len(runs) == 0 {
		fmt.Fprintf(s.Err, "This project has no runs. Start one with `%s run PLAN`.\n", s.cmd.Root().Name())
		return nil
	}
	colourLike := map[run.Status]run.State{
		run.Running: run.StageRunning, run.Completed: run.StageOK, run.Paused: run.StageWaiting,
		run.Interrupted: run.StageInterrupted, run.Failed: run.StageFailed, damaged: run.StageFailed,
	}
	t := table{heading: []string{"RUN", "STATUS", "PLAN", "STARTED", "TIME", "CALLS", "CASH", "SUBSCRIPTION", "NOTE"}}
	for _, r := range runs {
		var started, took string
		var spent run.Spend
		if r.Status != damaged {
			started = humanize.Timestamp(r.StartedAt)
			took = humanize.Duration(r.Elapsed)
			spent = *r.Spent
		}
		note := humanize.FirstLine(r.Detail)
		if r.Mocked {
			note = humanize.Join("; ", "scripted", note)
		}
		t.add(colourLike[r.Status], r.ID, string(r.Status), r.Plan, started, took,
			calls(spent), humanize.Cash(spent), humanize.Subscription(spent), note)
	}
	out := bufio.NewWriter(s.Out)
	t.write(out, cli.Colour(s.Out))
	return out.Flush()
}

func calls(s run.Spend) string {
	if s.Calls == 0 {
		return ""
	}
	return fmt.Sprint(s.Calls)
}

// reasonOf returns why a run failed or paused, or "".
func reasonOf(v *run.View) run.Reason {
	switch {
	case v.Result != nil && v.Result.Failure != nil:
		return v.Result.Failure.Reason
	case v.Status == run.Paused && len(v.Holds) > 0:
		return v.Holds[0].Reason
	}
	return ""
}
