package render

import (
	"fmt"
	"slices"
	"strings"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/internal/safetext"
	"dzplan/lang/diag"
	"dzplan/lint"
	"dzplan/runtime/run"
)

// A diagram is what every format shows. Its texts are single, clean lines.
type diagram struct {
	title, description string
	nodes              []*node
	edges              []*edge
	legend             []paint  // the colours in use
	broken             []string // a line for each broken invariant

	byPath map[ir.Address]*node
}

// A node is a stage, however many instances it has, or a notify block.
type node struct {
	id                      string
	kind, name, description string
	shape                   shape
	source                  diag.Range
	stage                   *ir.Stage  // nil for a notify block
	path                    ir.Address // its address without rounds or items
	notes                   []string
	paint                   paint
	onBreach                bool // it lies on the path that breaks an invariant

	inside   []*node
	incoming []*edge
}

func newDiagram(program *ir.Program, options Options) *diagram {
	if options.Run != nil {
		program = options.Run.WithGenerated(program)
	}
	plan := program.Plan
	report := lint.Check(program, options.Lint)
	view := options.Run
	d := &diagram{
		title: safetext.Line(plan.Name), description: truncate(plan.Description, 160), byPath: map[ir.Address]*node{},
	}
	d.nodes = d.block(plan.Body, "", "", inputsOf(plan, options.Lint.Inputs))
	d.showRoutes(report.Dispatches, view == nil)
	if view != nil {
		d.title = safetext.Line(fmt.Sprintf("%s: run %s, %s", plan.Name, view.ID, view.Status))
		if view.Settings.Mocked {
			d.title += " (scripted replies)"
		}
		d.showOutcomes(view)
	}
	for _, breach := range report.Breaches {
		d.showBreach(breach)
	}
	if !options.Expand {
		d.collapseLibraryCalls()
	}
	walk(d.nodes, func(n *node) {
		if n.paint != (paint{}) && !slices.Contains(d.legend, n.paint) {
			d.legend = append(d.legend, n.paint)
		}
	})
	slices.SortFunc(d.legend, func(a, b paint) int { return strings.Compare(a.meaning, b.meaning) })
	d.nodes = append(d.nodes, notifierNodes(program.Notifiers)...) // last, since the steps above are for stages
	return d
}

// block makes the nodes of a block at path, in the plan that was called at top.
func (d *diagram) block(b *ir.Block, path, top ir.Address, known inputs) []*node {
	nodes := make([]*node, len(b.Stages))
	for i, s := range b.Stages {
		n := &node{
			id: fmt.Sprint("s", len(d.byPath)), kind: string(s.Kind), name: safetext.Line(s.Name),
			description: truncate(s.Text(kind.AttrDescription), 300), shape: shapeOf(s.Kind), source: s.Range,
			stage: s, path: path.Child(s.Name), notes: notesOf(s, known),
		}
		nodes[i] = n
		d.byPath[n.path] = n
		if s.Callee != nil {
			n.inside = d.block(s.Callee.Body, n.path, n.path, known.passed(s))
		} else if s.Body != nil {
			n.inside = d.block(s.Body, n.path, top, known)
		}
	}
	d.connect(nodes, path, top)
	return nodes
}

func walk(nodes []*node, visit func(*node)) {
	for _, n := range nodes {
		visit(n)
		walk(n.inside, visit)
	}
}

// at returns the node of an instance, or nil.
func (d *diagram) at(addr ir.Address) *node {
	segments, _ := addr.Segments()
	var path ir.Address
	for _, s := range segments {
		path = path.Child(s.Name)
	}
	return d.byPath[path]
}

func (n *node) heading() string { return n.kind + " " + n.name }

// notesOf returns the few facts about a stage that a diagram has room for.
func notesOf(s *ir.Stage, known inputs) []string {
	var notes []string
	description := strings.TrimSuffix(truncate(s.Text(kind.AttrDescription), descriptionWidth), ".")
	if description != "" {
		notes = append(notes, description)
	}
	note := func(format, attr string) {
		if e := s.Attrs[attr]; e != nil && (description == "" || !isSourceText(attr)) {
			if !isCondition(attr) {
				e = known.fold(e)
			}
			notes = append(notes, fmt.Sprintf(format, summarize(e)))
		}
	}
	traits := kind.Of(s.Kind)
	if traits.RunsCommand {
		note("$ %s", kind.AttrCommand)
	}
	if traits.CleansUp {
		notes = append(notes, "when the block ends")
	}
	if traits.SavesText {
		note("writes %s", kind.AttrPath)
	}
	if traits.Polls {
		note("waits for %s", kind.AttrFiles)
	}
	if traits.Asserts {
		note("%s", kind.AttrRequire)
		note("else stop: %s", kind.AttrStop)
	}
	if traits.AsksPerson {
		note("%s", kind.AttrMessage)
	}
	if traits.AppliesPatches {
		note("to the %s", kind.AttrMode)
	}
	switch traits.Body {
	case kind.NoBody:
	case kind.InWorktree:
		if s.Flag(kind.AttrExclusive) {
			notes = append(notes, "one item at a time")
		}
	case kind.Repeated:
		note("at most %s rounds", kind.AttrMax)
		note("until %s", kind.AttrUntil)
	case kind.PerItem:
		if over := known.fold(s.Attrs[kind.AttrOver]); over.Op == ir.OpConst && over.Value.CanIterateElements() {
			notes = append(notes, fmt.Sprint(over.Value.LengthInt(), " items"))
		} else if description == "" {
			notes = append(notes, "for each of "+truncate(over.String(), noteWidth))
		}
		note("at most %s items", kind.AttrMaxItems)
		note("each needs %s", kind.AttrNeeds)
		parallel := known.fold(s.Attrs[kind.AttrParallel])
		join := known.fold(s.Attrs[kind.AttrJoin])
		notes = append(notes, fmt.Sprintf("%s at a time, join %s", summarize(parallel), summarize(join)))
	case kind.Callee:
		note("%s", kind.AttrSource)
		if planner := s.Planner(); planner != "" {
			notes = append(notes, "the plan that "+safetext.Line(planner)+" writes")
			note("models %s", kind.AttrModels)
			note("commands %s", kind.AttrCommands)
		}
	}
	note("writes %s", kind.AttrWrites)
	if b := s.Budget; b != nil && b.Calls != nil {
		notes = append(notes, fmt.Sprintf("budget %s calls", summarize(known.fold(b.Calls))))
	}
	if s.Flag(kind.AttrAllowFailure) {
		notes = append(notes, "may fail")
	}
	return notes
}

// isSourceText reports whether an attribute says what a stage does, which its description says better.
func isSourceText(attr string) bool {
	return isCondition(attr) || attr == kind.AttrCommand || attr == kind.AttrFiles || attr == kind.AttrMessage
}

// isCondition reports whether an attribute says more as written than as true or false.
func isCondition(attr string) bool { return attr == kind.AttrRequire || attr == kind.AttrUntil }

// showRoutes notes each stage's models and, if asked, paints it by family.
func (d *diagram) showRoutes(dispatches []lint.Dispatch, byFamily bool) {
	routes := map[*node][]string{}
	families := map[*node][]string{}
	add := func(list []string, s string) []string {
		if slices.Contains(list, s) {
			return list
		}
		return append(list, s)
	}
	for _, dispatch := range dispatches {
		n := d.at(dispatch.Address)
		if n == nil || n.stage.Planner() != "" {
			continue
		}
		text, family := routesOf(dispatch, n.stage)
		routes[n] = add(routes[n], text)
		families[n] = add(families[n], family)
	}
	palette := palette{}
	walk(d.nodes, func(n *node) {
		if routes[n] == nil {
			return
		}
		n.notes = slices.Insert(n.notes, 0, truncate(strings.Join(routes[n], ", "), noteWidth))
		if byFamily {
			n.paint = palette.of(families[n])
		}
	})
}

// routesOf describes a stage's routes, and names the family that is tried first.
func routesOf(d lint.Dispatch, s *ir.Stage) (text, family string) {
	switch {
	case d.Automatic && kind.Of(d.Kind).Reviews():
		return "a family that did not write", ""
	case d.Automatic:
		return "any backend", ""
	case len(d.Routes) == 0:
		return summarize(s.Attrs[kind.AttrModel]), ""
	}
	names := make([]string, len(d.Routes))
	for i, r := range d.Routes {
		names[i] = r.String()
	}
	return strings.Join(names, " or "), d.Routes[0].Family
}

// showOutcomes colours each stage by its state in the run. It uses a loop's last round and a
// fanout's worst item, and names a fanout's failed items.
func (d *diagram) showOutcomes(view *run.View) {
	states := map[*node][]run.State{}
	items := map[*node][]*run.Stage{}
	var visit func(stages []*run.Stage)
	visit = func(stages []*run.Stage) {
		for _, s := range stages {
			if n := d.at(s.Address); n != nil && s.Kind == n.stage.Kind {
				states[n] = append(states[n], s.State)
			} else if s.Kind == run.Item {
				items[n] = append(items[n], s)
			}
			if kind.Of(s.Kind).Body == kind.Repeated && len(s.Stages) > 0 {
				if n := d.at(s.Address); n != nil && len(states[n]) == 1 {
					n.notes = append(n.notes, fmt.Sprint("reached round ", len(s.Stages)))
				}
				visit(s.Stages[len(s.Stages)-1:])
			} else {
				visit(s.Stages)
			}
		}
	}
	visit(view.Stages)
	walk(d.nodes, func(n *node) {
		n.paint = outcomePaint(states[n])
		n.noteFailedItems(items[n])
	})
}

func (n *node) noteFailedItems(items []*run.Stage) {
	var failed []string
	for _, item := range items {
		if item.State == run.StageFailed {
			failed = append(failed, item.Name)
		}
	}
	if len(failed) > 0 {
		note := fmt.Sprintf("%d of %d items failed: %s", len(failed), len(items), strings.Join(failed, ", "))
		n.notes = append(n.notes, truncate(note, 2*noteWidth))
	}
}

func (d *diagram) showBreach(breach lint.Breach) {
	var names []string
	var last *node
	for _, addr := range breach.Path {
		n := d.at(addr)
		if n == nil || n == last {
			continue
		}
		n.onBreach = true
		names = append(names, n.name)
		if last != nil && !last.path.Contains(n.path) && !n.path.Contains(last.path) {
			d.edge(last, n).onBreach = true
		}
		last = n
	}
	d.broken = append(d.broken,
		truncate(fmt.Sprintf("invariant %s is broken: %s", breach.Invariant, strings.Join(names, " → ")), 200))
}
