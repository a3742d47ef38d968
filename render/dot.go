package render

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"html"
	"os/exec"
	"slices"
	"strings"

	"dzplan/internal/kind"
)

func (d *diagram) dot() []byte {
	var b bytes.Buffer
	const font = `fontname="Helvetica,Arial,sans-serif"`
	fmt.Fprintf(&b, "digraph plan {\n  graph [compound=true newrank=true nodesep=0.35 ranksep=0.4 pad=0.2 "+
		"labelloc=t tooltip=\" \" %s fontcolor=%q]\n", font, textColour)
	fmt.Fprintf(&b, "  node [style=filled fontsize=12 margin=\"0.15,0.07\" %s color=%q fontcolor=%q]\n", font,
		mutedColour, textColour)
	fmt.Fprintf(&b, "  edge [fontsize=10 arrowsize=0.7 %s color=%q fontcolor=%[2]q]\n", font, mutedColour)
	fmt.Fprintf(&b, "  label=<%s>\n", d.dotHeader())
	dotNodes(&b, d.nodes, "  ")
	for _, e := range d.edges {
		dotEdge(&b, e)
	}
	b.WriteString("}\n")
	return b.Bytes()
}

// dotHeader is the title, the legend and the broken invariants.
func (d *diagram) dotHeader() string {
	row := func(colour string, size int, text string) string {
		return fmt.Sprintf(`<tr><td><font color="%s" point-size="%d">%s</font></td></tr>`, colour, size, text)
	}
	rows := row(textColour, 16, "<b>"+dotText(d.title)+"</b>")
	if d.description != "" {
		rows += row(mutedColour, 11, dotText(truncate(d.description, 2*noteWidth)))
	}
	if len(d.legend) > 0 {
		rows += `<tr><td><table border="0" cellborder="0" cellspacing="4" cellpadding="3"><tr>`
		for _, p := range d.legend {
			rows += fmt.Sprintf(`<td bgcolor="%s"><font point-size="10">%s</font></td>`, p.fill, dotText(p.meaning))
		}
		rows += "</tr></table></td></tr>"
	}
	for _, line := range d.broken {
		rows += row(errorColour, 11, dotText(line))
	}
	return `<table border="0">` + rows + "</table>"
}

func dotNodes(b *bytes.Buffer, nodes []*node, margin string) {
	for _, n := range nodes {
		group := len(n.inside) > 0
		lineEnd := "<br/>"
		if group {
			lineEnd = `<br align="left"/>`
		}
		label := fmt.Sprintf(`<font color="%s">%s&nbsp;</font><b>%s</b>%s`, mutedColour, n.kind,
			dotText(n.name), lineEnd)
		for _, note := range n.notes {
			label += fmt.Sprintf(`<font point-size="10">%s</font>%s`, dotText(note), lineEnd)
		}
		attrs := fmt.Sprintf(`label=<%s> tooltip="%s"`, label, dotText(cmp.Or(n.description, n.heading())))
		if n.onBreach {
			attrs += fmt.Sprintf(" color=%q penwidth=2.5", errorColour)
		}
		if !group {
			fmt.Fprintf(b, "%s%s [%s fillcolor=%q %s]\n", margin, n.id, n.shape.dot,
				cmp.Or(n.paint.fill, background), attrs)
			continue
		}
		style := "filled,rounded"
		if kind.Of(n.stage.Kind).Body == kind.InWorktree {
			style += ",dashed"
		}
		fmt.Fprintf(b, "%ssubgraph cluster_%s {\n", margin, n.id)
		fmt.Fprintf(b, "%s  graph [style=%q fillcolor=%q color=\"#9aa5b1\" penwidth=1 "+
			"fontsize=12 labeljust=l margin=12 %s]\n", margin, style, groupFill, attrs)
		dotNodes(b, n.inside, margin+"  ")
		fmt.Fprintf(b, "%s}\n", margin)
	}
}

// dotEdge draws an edge. Graphviz joins only nodes, so an edge of a group goes
// to its first stage or from its last, and is cut off at the border.
func dotEdge(b *bytes.Buffer, e *edge) {
	var attrs []string
	from, to := e.from, e.to
	if len(from.inside) > 0 {
		attrs = append(attrs, "ltail=cluster_"+from.id)
	}
	if len(to.inside) > 0 {
		attrs = append(attrs, "lhead=cluster_"+to.id)
	}
	if len(attrs) > 0 {
		attrs = append(attrs, "minlen=2") // or the border would leave nothing of it
	}
	for len(from.inside) > 0 {
		from = deepest(from.inside)
	}
	for len(to.inside) > 0 {
		to = to.inside[0]
	}
	if label := e.label(); label != "" {
		attrs = append(attrs, "label=<&nbsp;"+dotText(label)+"&nbsp;>")
	}
	if e.reviews {
		attrs = append(attrs, fmt.Sprintf("style=dashed color=%q fontcolor=%[1]q", reviewColour))
	}
	if e.onBreach {
		attrs = append(attrs, fmt.Sprintf("color=%q penwidth=2.5", errorColour))
	}
	fmt.Fprintf(b, "  %s -> %s [%s]\n", from.id, to.id, strings.Join(attrs, " "))
}

// deepest returns the node that Graphviz will put lowest.
func deepest(nodes []*node) *node {
	depth := make(map[*node]int, len(nodes))
	for _, n := range nodes {
		for _, e := range n.incoming {
			depth[n] = max(depth[n], depth[e.from]+1+len(e.from.inside))
		}
	}
	return slices.MaxFunc(nodes, func(a, b *node) int { return depth[a] + len(a.inside) - depth[b] - len(b.inside) })
}

// dotText escapes a text for a label or tooltip. Graphviz expands escapes such
// as \N in both, and its XML parser misreads brackets.
func dotText(text string) string {
	return strings.NewReplacer(`\`, `\\`, "[", "&#91;", "]", "&#93;").Replace(html.EscapeString(text))
}

// graphviz lays a graph out.
func graphviz(ctx context.Context, graph []byte, format Format) ([]byte, error) {
	cmd := exec.CommandContext(ctx, "dot", "-T"+string(format))
	if format == PNG {
		cmd.Args = append(cmd.Args, "-Gdpi=120")
	}
	var stderr bytes.Buffer
	cmd.Stdin = bytes.NewReader(graph)
	cmd.Stderr = &stderr
	picture, err := cmd.Output()
	if errors.Is(err, exec.ErrNotFound) {
		return nil, errors.New("this format needs Graphviz's `dot`, which is not on PATH; " +
			"install it (`apt install graphviz`, `brew install graphviz`), or use text, mermaid or dot")
	}
	if err != nil {
		return nil, fmt.Errorf("running Graphviz's dot: %w: %s", err, truncate(stderr.String(), 500))
	}
	return picture, nil
}
