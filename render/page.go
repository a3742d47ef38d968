package render

import (
	"bytes"
	"context"
	"fmt"
	"html"
	"strings"
)

const pageHead = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>%s</title>
<style>
body { font: 15px/1.45 system-ui, sans-serif; color: #1f2933; background: #fff; margin: 2rem auto; padding: 0 1rem; max-width: 75rem }
svg { display: block; margin: auto; max-width: 100%%; height: auto }
table { border-collapse: collapse; width: 100%%; margin-top: 2rem }
th, td { text-align: left; vertical-align: top; padding: .3rem .7rem; border-bottom: 1px solid #e4e7eb; overflow-wrap: anywhere }
</style>
`

// page is the picture and a table of the stages, in one file that loads nothing.
func (d *diagram) page(ctx context.Context) ([]byte, error) {
	svg, err := graphviz(ctx, d.dot(), SVG)
	if err != nil {
		return nil, err
	}
	var b bytes.Buffer
	fmt.Fprintf(&b, pageHead, html.EscapeString(d.title))
	b.Write(svg[max(bytes.Index(svg, []byte("<svg")), 0):]) // without its XML prologue
	b.WriteString("<table>\n<tr><th>Stage<th>Kind<th>Details<th>Description<th>Source\n")
	walk(d.nodes, func(n *node) {
		b.WriteString("<tr>")
		notes := strings.Join(n.notes, "; ")
		cells := []string{string(n.path), n.kind, notes, n.description, n.source.String()}
		for _, cell := range cells {
			b.WriteString("<td>" + html.EscapeString(truncate(cell, 400)))
		}
		b.WriteByte('\n')
	})
	b.WriteString("</table>\n</html>\n")
	return b.Bytes(), nil
}
