package lint

import (
	"fmt"
	"slices"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/lang/diag"
	"dzplan/lint/internal/argv"
	"dzplan/lint/internal/facts"
	"dzplan/lint/internal/origin"
)

var shellInjection = &rule{
	id:       "shell-injection",
	severity: diag.Error,
	doc:      "A stage's result or an input that a command would run as code, or a stage's result as the program's name.",
	run:      checkShellInjection,
}

func checkShellInjection(p *pass) {
	c := commandChecker{
		pass:      p,
		results:   origin.Search{Wanted: isResult, Opaque: origin.Value.HasSafeType},
		untrusted: origin.Search{Wanted: isUntrusted, Opaque: origin.Value.HasSafeType},
		modelText: origin.Search{Wanted: isModelText, Opaque: origin.Value.HasSafeType},
		freeText:  origin.Search{Wanted: isFreeText, Opaque: origin.Value.HasSafeType},

		modelResults: origin.Search{Wanted: isModelResult, Opaque: origin.Value.HasSafeType},
	}
	for _, n := range p.Nodes {
		c.node = n
		for _, attr := range []string{kind.AttrCommand, kind.AttrReady} {
			if command := n.Attrs[attr]; command != nil && (hasReference(command) || hasReference(n.Attrs[kind.AttrStdin])) {
				c.stepsLeft = commandSteps
				c.check(origin.Of(command, n.Scope), origin.Of(n.Attrs[kind.AttrStdin], n.Scope))
			}
		}
	}
}

func hasReference(e *ir.Expr) (found bool) {
	e.Walk(func(part *ir.Expr) bool {
		found = found || part.IsRef()
		return !found
	})
	return found
}

func (c *commandChecker) check(command, stdin origin.Value) {
	_, fromModel := c.modelText.From(stdin)
	start := argv.Start(argv.Word{Partial: true, HasModelText: fromModel, ModelMayStart: fromModel})
	c.warnings = nil
	c.readings = map[listAt][]reading{}
	c.entered = map[origin.Value]bool{}
	for _, r := range c.read([]argv.Reader{start}, command, wordList, 0) {
		c.checkUse(r.Stdin(), stdin, nil)
	}
	// A place is reported once, so the errors go first.
	for _, d := range c.warnings {
		c.report(d)
	}
}

// isResult reports whether v is a value that a stage produced, and not one that a container
// passed on.
func isResult(v origin.Value) bool { return v.Referent().Kind == facts.StageField }

// isFreeText leaves out the results that are names of files.
func isFreeText(v origin.Value) bool {
	return isResult(v) && v.Expr.Field != kind.FieldFiles && v.Expr.Field != kind.FieldStdoutFile
}

func isModelText(v origin.Value) bool { return isFreeText(v) && isModelResult(v) }

// isModelResult also takes in the names of the files that a model wrote.
func isModelResult(v origin.Value) bool {
	return isResult(v) && (v.Referent().Stage.Traits.CallsModel || v.Referent().Stage.Planner() != "" || v.Expr.Field == kind.FieldDiff)
}

func isUntrusted(v origin.Value) bool { return isResult(v) || v.Referent().Kind == facts.RunInput }

// A loop's state can make a list that holds itself, and locals can double one
// again and again. Past these limits a list is read as one unknown word.
const (
	commandDepth = 16
	commandSteps = 10_000
)

type commandChecker struct {
	*pass
	untrusted, results, freeText, modelText origin.Search // each finds a part of what the one before finds
	modelResults                            origin.Search

	node      *facts.Node
	stepsLeft int
	warnings  []diag.Diagnostic
	readings  map[listAt][]reading
	entered   map[origin.Value]bool // the lists that are being read
}

// A listAt is a word list, and how it was reached.
type listAt struct {
	list  origin.Value
	shape shape
	depth int // how often a list was entered from inside itself
}

// A reading is what a word list did to some readers.
type reading struct{ before, after []argv.Reader }

// read moves the readers over v, which is one word or a list of them, in each
// of the forms that it can take.
func (c *commandChecker) read(readers []argv.Reader, v origin.Value, s shape, depth int) []argv.Reader {
	if isKnownElement(v) {
		return c.readWords(readers, v, false, v.Expr)
	}
	var after []argv.Reader
	for _, form := range v.Alternatives() {
		next := readers
		switch {
		case form.Whole() && form.Expr.Op == ir.OpCall && form.Expr.Name == "shell":
			next = c.readShell(next, form.Arg(0))
		case isWordList(form) && depth < commandDepth && c.stepsLeft > 0:
			next = c.readList(next, listAt{form, s, depth})
		default:
			next = c.readWords(next, form, s.mayBeList(form), v.Expr)
		}
		after = argv.Union(after, next)
	}
	if after == nil {
		return readers
	}
	return after
}

// readList moves the readers over a word list. It remembers the result, since a list that
// optional words are added to, one after another, is reached in exponentially many ways.
func (c *commandChecker) readList(readers []argv.Reader, at listAt) []argv.Reader {
	for _, known := range c.readings[at] {
		if slices.Equal(known.before, readers) {
			return known.after
		}
	}
	c.stepsLeft--
	depth := at.depth
	if c.entered[at.list] {
		depth++
	} else {
		c.entered[at.list] = true
		defer delete(c.entered, at.list)
	}
	after := readers
	for i := range at.list.Expr.Args {
		after = c.read(after, at.list.Arg(i), at.shape.inside(at.list.Expr), depth)
	}
	c.readings[at] = append(c.readings[at], reading{readers, after})
	return after
}

// readShell moves the readers over shell(script). The call says that the script is meant
// as code, so it may hold an input, but nothing that a stage produced.
func (c *commandChecker) readShell(readers []argv.Reader, script origin.Value) []argv.Reader {
	if trace, found := c.results.From(script); found {
		d := c.diagnosticFor(trace, script, nil, "%s is run as code: it is part of the script that %s gives to shell(...)",
			nameOf(trace.Origin), c.node)
		c.report(d.WithFix(`pass the value in env, and read it in the script as "$NAME"`))
	}
	for _, word := range []argv.Word{{Text: "sh"}, {Text: "-c"}, {Partial: true}} {
		var after []argv.Reader
		for _, r := range readers {
			_, next := r.Next(word)
			after = argv.Union(after, next)
		}
		readers = after
	}
	return readers
}

// isKnownElement reports whether v is a word such as shell("true")[0], whose alternatives would not show its text.
func isKnownElement(v origin.Value) bool {
	if !v.Whole() || v.Expr.Op != ir.OpIndex {
		return false
	}
	_, known := textOf(v.Scope.Value(v.Expr))
	return known
}

func isWordList(v origin.Value) bool {
	joinsLists := v.Expr.Op == ir.OpCall &&
		slices.Contains([]string{"concat", "flatten", "compact", "distinct", "tolist"}, v.Expr.Name)
	return v.Whole() && (v.Expr.Op == ir.OpTuple || joinsLists)
}

// A shape says how many words an expression adds to a command.
type shape int

const (
	oneWord shape = iota
	wordList
	flattened // either, since it is inside flatten(...)
)

// inside returns the shape of the operands of a word list.
func (s shape) inside(list *ir.Expr) shape {
	switch {
	case s == flattened || list.Name == "flatten":
		return flattened
	case list.Op == ir.OpCall:
		return wordList
	}
	return oneWord
}

func (s shape) mayBeList(v origin.Value) bool {
	return s == wordList || s == flattened && v.Expr.Op != ir.OpTemplate && !v.IsString()
}

// readWords checks only the first word of v. So an input may be a whole command, including its
// script, but may not be the script of a shell that the plan names.
func (c *commandChecker) readWords(readers []argv.Reader, v origin.Value, list bool, written *ir.Expr) []argv.Reader {
	for i, word := range c.wordsOf(v, list) {
		var after []argv.Reader
		for _, r := range readers {
			use, next := r.Next(word)
			after = argv.Union(after, next)
			if i == 0 {
				c.checkUse(use, v, written)
			}
		}
		readers = after
	}
	return readers
}

// checkUse reports v if it has an origin that must not be used in that way.
func (c *commandChecker) checkUse(use argv.Use, v origin.Value, written *ir.Expr) {
	var search *origin.Search
	var problem, fix string
	switch use.Role {
	case argv.Data:
		return
	case argv.Option:
		search = &c.freeText
		problem = fmt.Sprintf("can make %s run code: %s may read it as an option or a command of its own", c.node, use.By)
		fix = optionFix(use)
	case argv.Program:
		search = &c.results
		problem = fmt.Sprintf("chooses the program that %s runs", c.node)
		fix = "name the program in the plan, or " + enumFix
	case argv.Script:
		search = &c.untrusted
		problem = fmt.Sprintf("is run as code: it is part of the script that %s gives to %s", c.node, use.By)
		fix = scriptFixes[use.Channel]
		if !use.Certain {
			problem = fmt.Sprintf("is run as code if %s starts %s, which one of its arguments names", c.node, use.By)
			fix += "; if it starts no such program, add `# dzplan:ignore shell-injection`"
		}
	}
	trace, found := search.From(v)
	if !found {
		return
	}
	isError := use.Certain
	if use.Routine {
		fromModel, found := c.modelResults.From(v)
		if found {
			trace = fromModel
		}
		isError = isError && found
	}
	d := c.diagnosticFor(trace, v, written, "%s %s", nameOf(trace.Origin), problem).WithFix("%s", fix)
	if isError {
		c.report(d)
		return
	}
	d.Severity = diag.Warning
	c.warnings = append(c.warnings, d)
}

const enumFix = "let the stage choose among a few with an enum(...) output"

var scriptFixes = map[argv.Channel]string{
	argv.ShellArgument: `keep the script constant, and pass the value in env or as a later argument: ` +
		`["sh", "-c", "echo \"$1\"", "sh", VALUE]`,
	argv.Argument:    "keep the script constant, and have it read the value from env or from a later argument",
	argv.AfterDashes: `keep the script constant, and have it read the value from env or from an argument after "--"`,
	argv.Environment: "keep the script constant, and have it read the value from env",
	argv.MakeRecipe:  `pass the value in env, and read it in the recipe as "$$NAME", not as $(NAME)`,
	argv.Stdin:       "give ssh a constant command that reads the value from stdin",
}

func optionFix(use argv.Use) string {
	switch use.Channel {
	case argv.AfterDashes:
		return `put "--" between the script and the value`
	case argv.MakeRecipe:
		return "name the target in the plan, or " + enumFix
	case argv.OtherProgram:
		return "use awk with a constant script that reads the value from env, or " + enumFix
	}
	return `start each such word with fixed text, such as "./", or ` + enumFix
}

// diagnosticFor starts a diagnostic for a trace from v, which is one alternative of the expression
// written in the command.
func (c *commandChecker) diagnosticFor(
	t origin.Trace, v origin.Value, written *ir.Expr, format string, args ...any,
) diag.Diagnostic {
	for written != nil && written.Op == ir.OpConvert {
		written = written.Args[0]
	}
	if written != nil && written != v.Expr {
		t.Entry = written
	}
	d := c.at(t.Entry.Range, format, args...)
	if from := t.Origin.Expr; from.Range.File != t.Entry.Range.File ||
		from.Range.Start.Line != t.Entry.Range.Start.Line {
		d = d.WithRelated(from.Range, "it comes from here")
	}
	return d
}

// nameOf spells a reference as the plan does. The IR leaves out a stage's kind.
func nameOf(ref origin.Value) string {
	if n := ref.Referent().Stage; n != nil {
		return n.String() + "." + ref.Expr.Field
	}
	return ref.Expr.String()
}
