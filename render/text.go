package render

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf8"
)

// text draws the stages as an outline, each after those that it waits for.
func (d *diagram) text(colour bool) []byte {
	t := &outline{colour: colour}
	fmt.Fprintln(t, strings.TrimSuffix(d.title+": "+d.description, ": "))
	t.block(d.nodes, "")
	if len(d.legend) > 0 && colour {
		t.WriteByte('\n')
		for _, p := range d.legend {
			fmt.Fprintf(t, "%s  ", t.colourize(p.ansi, "● "+p.meaning))
		}
		t.WriteByte('\n')
	}
	for _, line := range d.broken {
		fmt.Fprintf(t, "\n%s\n", t.colourize(errorANSI, "✗ "+line))
	}
	return t.Bytes()
}

type outline struct {
	bytes.Buffer
	colour bool
}

func (t *outline) colourize(ansi int, text string) string {
	if !t.colour || ansi == 0 {
		return text
	}
	return fmt.Sprintf("\x1b[38;5;%dm%s\x1b[0m", ansi, text)
}

func (t *outline) block(nodes []*node, margin string) {
	width := 0
	for _, n := range nodes {
		width = max(width, min(utf8.RuneCountInString(n.heading()), noteWidth))
	}
	for i, n := range nodes {
		branch, trunk := "├─ ", "│  "
		if i == len(nodes)-1 {
			branch, trunk = "└─ ", "   "
		}
		glyph := n.shape.glyph
		ansi := n.paint.ansi
		if n.onBreach {
			glyph, ansi = "✗", errorANSI
		}
		notes := strings.Join(n.notes, "; ")
		if n.paint.meaning != "" {
			notes = strings.TrimSpace("[" + n.paint.meaning + "] " + notes)
		}
		gap := strings.Repeat(" ", max(width-utf8.RuneCountInString(n.heading()), 0)+2)
		fmt.Fprintln(t, strings.TrimRight(margin+branch+t.colourize(ansi, glyph+" "+n.heading())+gap+notes, " "))
		if len(n.incoming) > 0 {
			under := "  "
			if len(n.inside) > 0 {
				under = "│ "
			}
			fmt.Fprintf(t, "%s%s← %s\n", margin+trunk, under, t.sources(n))
		}
		t.block(n.inside, margin+trunk)
	}
}

func (t *outline) sources(n *node) string {
	sources := make([]string, len(n.incoming))
	for i, e := range n.incoming {
		sources[i] = e.from.name
		if e.reviews {
			sources[i] = "reviews " + sources[i]
		}
		if len(e.conditions) > 0 {
			sources[i] += " (" + strings.Join(e.conditions, ", ") + ")"
		}
		if e.onBreach {
			sources[i] = t.colourize(errorANSI, sources[i])
		}
	}
	return strings.Join(sources, ", ")
}
