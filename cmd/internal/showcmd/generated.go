package showcmd

import (
	"io"

	"dzplan/cmd/internal/cli"
	"dzplan/cmd/internal/humanize"
	"dzplan/internal/safetext"
	"dzplan/runtime/run"
)

// writeGenerated prints the admitted plan of a planner or its call, as a file that can be kept and run.
func (s *show) writeGenerated(w io.Writer, stages []*run.Stage) error {
	var found []string
	var text string
	for _, stage := range stages {
		if stage.Generated != nil {
			found = append(found, string(stage.Address))
			text = stage.Generated.Text
		}
	}
	switch {
	case found == nil:
		return cli.Usagef("%s has no admitted plan; name an agent with `output = plan` that has ended, or its call", s.pattern)
	case len(found) > 1:
		return cli.Usagef("%s has several plans; name one of %s", s.pattern, humanize.ShortList(found))
	case s.file == "" && cli.IsTerminal(s.Out):
		text = safetext.Block(text)
	}
	_, err := io.WriteString(w, text)
	return err
}
