// Package report writes a run as one HTML page that loads nothing and has no
// script.
//
// Each file builds one section as plain values, and page.html lays them out.
// All text passes through html/template and then safetext; only Graphviz's
// picture, whose labels package render has escaped, goes in as markup. Whatever
// is cut to keep the page small says so, and names the command that shows it all.
package report

import (
	"bytes"
	"context"
	"embed"
	"html/template"
	"io"
	"strconv"
	"strings"
	"sync"

	"dzplan/cmd/internal/cli"
	"dzplan/cmd/internal/humanize"
	"dzplan/compiler/ir"
	"dzplan/internal/safetext"
	"dzplan/render"
	"dzplan/runtime/local"
	"dzplan/runtime/run"
)

// An Archive has a run's logs and diffs.
type Archive interface {
	Logs(id string, stage ir.Address) ([]local.Log, error)
	Work(ctx context.Context, id string, stage ir.Address) (local.Work, error)
}

// Options say what a page holds beside the view.
type Options struct {
	Archive Archive  // nil leaves out prompts and diffs
	Next    []string // paragraphs on what stopped the run and how to go on
}

//go:embed page.html page.css
var files embed.FS

var layout = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page.html").Funcs(template.FuncMap{
		"cash": humanize.Cash, "subscription": humanize.Subscription, "span": humanize.Duration,
		"moment": humanize.Timestamp,
		"plural": humanize.Plural, "budget": humanize.Budget, "attempt": humanize.Attempt, "place": humanize.Location,
		"outputs": humanize.Outputs, "join": strings.Join, "grouped": grouped, "evidence": humanize.EvidenceNotes,
		"warnings": humanize.WarningNotes,
	}).ParseFS(files, "page.html", "page.css"))
})

// grouped writes a count with its thousands set apart.
func grouped(n int64) string {
	digits := strconv.FormatInt(n, 10)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// A page is all that the template reads.
type page struct {
	*run.View
	Options
	Version, Description, Ending string

	Picture template.HTML
	Diagram string // as text, if there is no Picture

	Timeline          timeline
	ByStage, ByFamily []cost
	Reviews           []*entry
	CleanReviews      int // left out of Reviews
	Changes           []diff
	Entries           []*entry
	Gaps              []string // what the page lacks, and why

	entries map[*run.Stage]*entry
}

// Write writes the page, and returns a note on each thing that it had to leave out.
func Write(ctx context.Context, w io.Writer, v *run.View, options Options) (gaps []string, err error) {
	p := &page{
		View: v, Options: options, Version: cli.Version(), Ending: humanize.StopReason(v),
		entries: map[*run.Stage]*entry{},
	}
	if v.Program != nil {
		p.Description = v.Program.Plan.Description
		if err := p.draw(ctx); err != nil {
			return nil, err
		}
	}
	p.addEntries(ctx)
	p.addReviews()
	p.addCosts()
	p.addTimeline()
	p.Changes = p.diffs(ctx, "", maxRunLines)

	var html strings.Builder
	if err := layout().Execute(&html, p); err != nil {
		return nil, err
	}
	// Run on the finished page, this reaches every text at once. It adds no character
	// that means anything in HTML, and the markup has none that it would change.
	_, err = io.WriteString(w, safetext.Block(html.String()))
	return p.Gaps, err
}

// draw makes the diagram: a picture if Graphviz can, else text.
func (p *page) draw(ctx context.Context) error {
	options := render.Options{Format: render.SVG, Expand: true, Run: p.View, Lint: cli.LintOptionsOf(p.View)}
	var picture bytes.Buffer
	err := render.Write(ctx, &picture, p.Program, options)
	if _, svg, found := strings.Cut(picture.String(), "<svg"); err == nil && found {
		p.Picture = template.HTML("<svg" + svg) // without its XML prologue
		return nil
	}
	p.Gaps = append(p.Gaps, "The diagram is text, because Graphviz's dot is missing or failed; "+
		"`dzplan doctor` tells which, and how to install it.")
	picture.Reset()
	options.Format = render.Text
	err = render.Write(ctx, &picture, p.Program, options)
	p.Diagram = picture.String()
	return err
}
