package runcmd

import (
	"context"
	"fmt"
	"strings"

	"dzplan/cmd/internal/humanize"
	"dzplan/compiler/ir"
	"dzplan/internal/safetext"
	"dzplan/runtime/run"
)

type previewLine struct {
	Schema string `json:"schema"`
	Run    string `json:"run"`
	*run.Preview
}

// preview prints what a resume would do with the stages that have run.
func (rn *runner) preview(ctx context.Context, req run.Resume) error {
	p, err := rn.host.Preview(ctx, req)
	if err != nil {
		return err
	}
	rn.closeScreen()
	if rn.json {
		return safetext.WriteJSON(rn.Out, previewLine{"dzplan-dry-run/1", req.ID, p})
	}
	lines := []string{fmt.Sprintf("Run %s would keep the results of %s.", req.ID, humanize.Plural(len(p.Kept), "stage"))}
	list := func(heading string, stages []ir.Address) {
		if len(stages) > 0 {
			lines = append(lines, heading)
		}
		for _, stage := range stages {
			lines = append(lines, "  "+string(stage))
		}
	}
	if len(p.Again) == 0 {
		lines = append(lines, "Nothing would run again.")
	}
	list("These would run again, if the plan still comes to them:", p.Again)
	list("These have had their effect, and would run again only if --redo named them:", p.NotRepeated)
	_, err = fmt.Fprintln(rn.Out, safetext.Block(strings.Join(lines, "\n")))
	return err
}
