package output

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"dzplan/internal/safetext"
	"dzplan/lang/diag"
)

// writeGitHub writes one workflow command a line. The escapes also keep a plan's
// text from starting a command of its own.
func writeGitHub(w io.Writer, diags diag.List, root string) error {
	escapeData := strings.NewReplacer("%", "%25", "\n", "%0A")
	escapeProperty := strings.NewReplacer("%", "%25", ":", "%3A", ",", "%2C")

	out := bufio.NewWriter(w)
	for _, d := range diags {
		command := "warning"
		if d.Severity == diag.Error {
			command = "error"
		}
		at := positioned(d.Range)
		file, _ := fromRoot(root, at.File)
		fmt.Fprintf(out, "::%s file=%s,line=%d,endLine=%d", command, escapeProperty.Replace(safetext.Line(file)),
			at.Start.Line, at.End.Line)
		if at.Start.Line == at.End.Line { // GitHub refuses columns otherwise
			fmt.Fprintf(out, ",col=%d,endColumn=%d", at.Start.Column, at.End.Column)
		}

		message := d.Message
		for _, related := range d.Related {
			message += "\n"
			if related.Range.File != "" {
				related.Range.File, _ = fromRoot(root, related.Range.File)
				message += related.Range.String() + ": "
			}
			message += related.Message
		}
		fmt.Fprintf(out, ",title=dzplan %s::%s\n", d.Rule, escapeData.Replace(safetext.Block(withFix(message, d.Fix))))
	}
	return out.Flush()
}
