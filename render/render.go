// Package render draws a plan, or a run of it.
//
// Every format is written from one diagram, so they agree on what is shown:
// containers as groups with their bounds, kinds by shape, families by colour,
// conditions on edges, who reviews whom, and the path that breaks an invariant.
package render

import (
	"context"
	"fmt"
	"io"

	"dzplan/compiler/ir"
	"dzplan/lint"
	"dzplan/runtime/run"
)

// A Format is a kind of picture.
type Format string

// The formats. The last three need Graphviz's dot on PATH.
const (
	Text    Format = "text"
	Mermaid Format = "mermaid"
	DOT     Format = "dot"
	SVG     Format = "svg"
	PNG     Format = "png"
	HTML    Format = "html"
)

// Formats lists every format.
func Formats() []Format { return []Format{Text, Mermaid, DOT, SVG, PNG, HTML} }

// Options say what to draw beside the plan itself.
type Options struct {
	Format Format
	Lint   lint.Options // inputs and overrides, which decide routes and invariants
	Run    *run.View    // if set, stages are coloured by outcome and not by family
	Expand bool         // draw the stages inside calls of library plans
	Colour bool         // Text may use a terminal's colours
}

// Write draws the program. Nothing is written if it fails to draw.
func Write(ctx context.Context, w io.Writer, program *ir.Program, options Options) error {
	d := newDiagram(program, options)
	var picture []byte
	var err error
	switch options.Format {
	case Text:
		picture = d.text(options.Colour)
	case Mermaid:
		picture = d.mermaid()
	case DOT:
		picture = d.dot()
	case SVG, PNG:
		picture, err = graphviz(ctx, d.dot(), options.Format)
	case HTML:
		picture, err = d.page(ctx)
	default:
		err = fmt.Errorf("no diagram format is called %q", options.Format)
	}
	if err == nil {
		_, err = w.Write(picture)
	}
	return err
}
