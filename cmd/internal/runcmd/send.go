package runcmd

// This file has the commands that send a message to a run.

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"dzplan/cmd/internal/cli"
	"dzplan/cmd/internal/humanize"
	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/internal/safetext"
	"dzplan/runtime/run"
)

const deliveryHelp = "print what became of the message as one line of JSON"

func newCancel(connect Connect) *cobra.Command {
	f := &flags{}
	cmd := &cobra.Command{
		Use:   "cancel ID",
		Short: "Stop a run",
		Long: `Cancel stops a run that is running or paused, and waits until its stages have stopped and
its finally stages have run. What they have done is kept, and the run can still be resumed.`,
		Example: "  dzplan cancel fix-3a9c",
		Args:    cli.Arguments("ID"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return execute(cmd, f, connect, func(ctx context.Context, rn *runner) (*run.Result, error) {
				return nil, rn.cancel(ctx, args[0])
			})
		},
	}
	f.registerControl(cmd, deliveryHelp)
	return cmd
}

func newAnswer(connect Connect) *cobra.Command {
	f := &flags{detach: true}
	cmd := &cobra.Command{
		Use:   "answer ID PAUSE=ANSWER",
		Short: "Answer a run's question",
		Long: `Answer gives the answer to a pause that is waiting, also while other stages work.
If the run is paused, it goes on in the background, as with resume --detach.`,
		Example: `  dzplan answer fix-3a9c approve=yes
  dzplan answer fix-3a9c approve=no --comment "Keep the old flag."`,
		Args: cli.Arguments("ID", "PAUSE=ANSWER"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return execute(cmd, f, connect, func(ctx context.Context, rn *runner) (*run.Result, error) {
				return rn.answer(ctx, args[0], args[1])
			})
		},
	}
	f.registerControl(cmd, deliveryHelp)
	f.set.StringVar(&f.comment, "comment", "", "add `TEXT` as the comment on the answer")
	return cmd
}

func newSteer(connect Connect) *cobra.Command {
	f := &flags{}
	cmd := &cobra.Command{
		Use:   "steer ID [STAGE] TEXT",
		Short: "Tell a run's agent something",
		Long: `Steer passes a text to an agent: to its running call if the CLI allows that, and otherwise
to the stage's next call. It says which. Without a stage it goes to every agent that is at
work or, if none is, to the next one. A review takes no steer.`,
		Example: `  dzplan steer fix-3a9c "Leave the public API as it is."
  dzplan steer fix-3a9c code "The flaky test is not yours to fix."`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 3 {
				return errors.New("too many arguments; quote a text with spaces")
			}
			return cli.Arguments("ID", "TEXT", "[TEXT]")(cmd, args)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			m := run.Message{Kind: run.SteerMessage, Text: args[len(args)-1]}
			if len(args) == 3 {
				m.Stage = ir.Pattern(args[1])
			}
			return execute(cmd, f, connect, func(ctx context.Context, rn *runner) (*run.Result, error) {
				return nil, rn.steer(ctx, args[0], m)
			})
		},
	}
	f.registerControl(cmd, deliveryHelp)
	return cmd
}

func (rn *runner) send(ctx context.Context, id string, m run.Message) (*run.Delivery, error) {
	rn.id = id
	m.ID = rand.Text()
	if call := cli.CurrentToolCall(); call != nil {
		m.By = call.Sender
	} else {
		m.By = cli.UserName(rn.request.Root)
	}
	return rn.host.Send(ctx, id, m)
}

// A deliveryLine is what the commands of this file print under --json.
type deliveryLine struct {
	Schema string          `json:"schema"`
	Run    string          `json:"run"`
	Kind   run.MessageKind `json:"kind"`
	Status run.Status      `json:"status"` // of the run, now
	Stages []ir.Address    `json:"stages"`
	Live   []ir.Address    `json:"live"`

	Warnings []run.Warning `json:"warnings,omitempty"` // of a cancelled run
}

// reportDelivery prints lines for a person, or under --json the delivery.
func (rn *runner) reportDelivery(kind run.MessageKind, d *run.Delivery, lines ...string) (err error) {
	if rn.json {
		return safetext.WriteJSON(rn.Out, deliveryLine{
			"dzplan-delivery/1", rn.id, kind, d.Status, append([]ir.Address{}, d.Stages...), append([]ir.Address{}, d.Live...),
			rn.warnings,
		})
	}
	_, err = fmt.Fprintln(rn.Out, safetext.Block(strings.Join(lines, "\n")))
	return err
}

func (rn *runner) cancel(ctx context.Context, id string) error {
	_, err := rn.send(ctx, id, run.Message{Kind: run.CancelMessage})
	if err != nil {
		return err
	}
	if ctx.Err() != nil {
		return run.Failf(run.Signalled, "stopped waiting; run %s has been told to stop", id)
	}
	v, err := rn.host.Inspect(ctx, id)
	if err != nil {
		return err
	}
	lines := []string{fmt.Sprintf("Run %s %s", id, v.Status)}
	if v.Status == run.Completed || v.Status == run.Failed {
		lines[0] = fmt.Sprintf("Run %s had already %s", id, v.Status)
	}
	rn.warnings = v.Warnings // a finally stage that failed is one
	for _, note := range humanize.WarningNotes(v.Warnings) {
		lines = append(lines, humanize.Entry(note.Label, note.Text))
	}
	return rn.reportDelivery(run.CancelMessage, &run.Delivery{Status: v.Status}, lines...)
}

func (rn *runner) steer(ctx context.Context, id string, m run.Message) error {
	if m.Stage == "" && rn.namesStage(ctx, id, m.Text) {
		return cli.Usagef("%q is a stage of the run; add the text for it, in quotes", m.Text)
	}
	d, err := rn.send(ctx, id, m)
	if err != nil {
		return err
	}
	var lines []string
	for _, stage := range d.Stages {
		if slices.Contains(d.Live, stage) {
			lines = append(lines, fmt.Sprintf("The running call of %s has it.", stage))
		} else {
			lines = append(lines, fmt.Sprintf("The next call of %s gets it, in a retry or a later round, if there is one.", stage))
		}
	}
	switch {
	case len(lines) > 0:
	case m.Stage == "":
		lines = append(lines, "No agent is at work; the next call of any agent gets it.")
	default:
		lines = append(lines, fmt.Sprintf("The next call of %s gets it.", m.Stage))
	}
	return rn.reportDelivery(m.Kind, d, append(lines, rn.resumeHint(d.Status)...)...)
}

// namesStage reports whether a text is the name or the address of one of a run's agents.
func (rn *runner) namesStage(ctx context.Context, id, text string) (found bool) {
	if strings.ContainsRune(text, ' ') {
		return false
	}
	v, err := rn.host.Inspect(ctx, id)
	if err != nil {
		return false // sending meets the same error
	}
	v.Program.Plan.Body.Walk(func(s *ir.Stage) {
		found = found || kind.Of(s.Kind).Authors() && text == s.Name
	})
	for s := range v.All() {
		found = found || kind.Of(s.Kind).Authors() && text == string(s.Address)
	}
	return found
}

// answer resumes the run if it is paused.
func (rn *runner) answer(ctx context.Context, id, assignment string) (*run.Result, error) {
	pause, text, found := strings.Cut(assignment, "=")
	if !found || pause == "" {
		return nil, cli.Usagef("%q is not an answer; write PAUSE=ANSWER, as in approve=yes", assignment)
	}
	d, err := rn.send(ctx, id, run.Message{Kind: run.AnswerMessage, Stage: ir.Pattern(pause), Text: text, Comment: rn.comment})
	if err != nil {
		return nil, err
	}
	var lines []string
	for _, stage := range d.Stages {
		lines = append(lines, fmt.Sprintf("Answered %s.", stage))
	}
	if d.Status != run.Paused {
		return nil, rn.reportDelivery(run.AnswerMessage, d, append(lines, rn.resumeHint(d.Status)...)...)
	}
	d.Status = run.Running
	rn.onDetached = func() error {
		return rn.reportDelivery(run.AnswerMessage, d, append(lines, "The run goes on; wait for it with: "+rn.command([]string{"wait"}))...)
	}
	rn.quiet = true
	result, err := rn.resume(ctx, id, "")
	failure, refused := errors.AsType[*run.Failure](err)
	if refused && (failure.Reason == run.RunLocked || failure.Reason == run.AlreadyCompleted) {
		return nil, rn.onDetached() // somebody else was quicker to resume it
	}
	if err != nil {
		rn.console.print("The answer is recorded, but the run cannot go on.")
	}
	return result, err
}

// resumeHint returns a line that says how to start a run that has stopped.
func (rn *runner) resumeHint(status run.Status) []string {
	if status == run.Running {
		return nil
	}
	lines := []string{fmt.Sprintf("The run is %s; to go on: %s", status, rn.command([]string{"resume"}))}
	if status == run.Failed {
		lines = append(lines, "Some failures need more than that; see: "+rn.command([]string{"show"}))
	}
	return lines
}
