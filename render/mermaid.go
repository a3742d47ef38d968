package render

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"
	"unicode"
)

func (d *diagram) mermaid() []byte {
	var b bytes.Buffer
	fmt.Fprintf(&b, "flowchart TD\n  accTitle: %s\n", mermaidText(d.title))
	mermaidNodes(&b, d.nodes, "  ")
	for i, e := range d.edges {
		arrow := "-->"
		if e.reviews {
			arrow = "-.->"
		}
		if label := e.label(); label != "" {
			arrow += `|"` + mermaidText(label) + `"|`
		}
		fmt.Fprintf(&b, "  %s %s %s\n", e.from.id, arrow, e.to.id)
		if e.onBreach {
			fmt.Fprintf(&b, "  linkStyle %d stroke:%s,stroke-width:3px\n", i, errorColour)
		}
	}
	if len(d.legend)+len(d.broken) > 0 {
		b.WriteString("  subgraph legend [\"legend\"]\n    direction LR\n")
		for i, p := range d.legend {
			fmt.Fprintf(&b, "    key%d[\"%s\"]\n    style key%[1]d fill:%[3]s,stroke:%[4]s,color:%[5]s\n", i,
				mermaidText(p.meaning), p.fill, mutedColour, textColour)
		}
		for i, line := range d.broken {
			fmt.Fprintf(&b, "    bad%d[\"%s\"]\n    style bad%[1]d fill:%[3]s,stroke:%[4]s,color:%[4]s\n", i,
				mermaidText(line), background, errorColour)
		}
		fmt.Fprintf(&b, "  end\n  style legend fill:%s,stroke:%s,color:%s\n", background, mutedColour, textColour)
	}
	return b.Bytes()
}

func mermaidNodes(b *bytes.Buffer, nodes []*node, margin string) {
	for _, n := range nodes {
		lines := []string{mermaidText(n.heading())}
		for _, note := range n.notes {
			lines = append(lines, mermaidText(note))
		}
		fill := cmp.Or(n.paint.fill, background)
		if len(n.inside) > 0 {
			// Mermaid leaves room for only one line of a group's title.
			fmt.Fprintf(b, "%ssubgraph %s [\"%s\"]\n", margin, n.id, strings.Join(lines, " · "))
			mermaidNodes(b, n.inside, margin+"  ")
			fmt.Fprintf(b, "%send\n", margin)
			fill = groupFill
		} else {
			s := n.shape
			fmt.Fprintf(b, "%s%s%s\"%s\"%s\n", margin, n.id, s.open, strings.Join(lines, "<br/>"), s.close)
		}
		stroke := mutedColour
		if n.onBreach {
			stroke = errorColour + ",stroke-width:3px"
		}
		fmt.Fprintf(b, "%sstyle %s fill:%s,color:%s,stroke:%s\n", margin, n.id, fill, textColour, stroke)
	}
}

// mermaidText writes as an entity every character that Mermaid, Markdown or
// HTML could read as more than text.
func mermaidText(text string) string {
	var b strings.Builder
	for _, r := range text {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" .,-/…→", r) {
			b.WriteRune(r)
		} else {
			fmt.Fprintf(&b, "#%d;", r)
		}
	}
	// Its lexer takes "direction TB" for a statement even inside a label.
	return strings.ReplaceAll(b.String(), "direction ", "direction#32;")
}
