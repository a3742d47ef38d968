package lint

import (
	"slices"

	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/internal/values"
	"dzplan/lang/diag"
	"dzplan/lang/types"
	"dzplan/lint/internal/argv"
	"dzplan/lint/internal/facts"
	"dzplan/lint/internal/origin"
)

var shellInjection = &rule{
	id:       "shell-injection",
	severity: diag.Error,
	doc:      "A stage's result or an input inside the script of `sh -c` and its kin, or a stage's result as the program's name.",
	run:      checkShellInjection,
}

func checkShellInjection(p *pass) {
	c := commandChecker{
		pass:      p,
		results:   origin.Search{Wanted: isResult, Opaque: origin.Value.HasSafeType},
		untrusted: origin.Search{Wanted: isUntrusted, Opaque: origin.Value.HasSafeType},
	}
	for _, n := range p.Nodes {
		c.node = n
		command := c.node.Attrs[kind.AttrCommand]
		if command == nil {
			continue
		}
		c.stepsLeft = commandSteps
		readers := c.read([]argv.Reader{{}}, origin.Of(command, c.node.Scope), 0)
		if i := slices.IndexFunc(readers, argv.Reader.RunsStdin); i >= 0 {
			c.checkScript(origin.Of(c.node.Attrs[kind.AttrStdin], c.node.Scope), nil, readers[i])
		}
	}
}

// isResult reports whether v is a value that a stage produced, and not one that a container
// passed on.
func isResult(v origin.Value) bool { return v.Referent().Kind == facts.StageField }

func isUntrusted(v origin.Value) bool { return isResult(v) || v.Referent().Kind == facts.RunInput }

// A loop's state can make a list that holds itself, and locals can double one
// again and again. Past these limits a list is read as one unknown word.
const (
	commandDepth = 16
	commandSteps = 10_000
)

type commandChecker struct {
	*pass
	results, untrusted origin.Search
	node               *facts.Node
	stepsLeft          int
}

// read moves the readers over v, which is one word or a list of them, in each
// of the forms that it can take.
func (c *commandChecker) read(readers []argv.Reader, v origin.Value, depth int) []argv.Reader {
	var after []argv.Reader
	for _, form := range v.Alternatives() {
		next := readers
		if isWordList(form) && depth < commandDepth && c.stepsLeft > 0 {
			c.stepsLeft--
			for i := range form.Expr.Args {
				next = c.read(next, form.Arg(i), depth+1)
			}
		} else {
			next = c.readWords(next, form, v.Expr)
		}
		after = union(after, next)
	}
	if after == nil {
		return readers
	}
	return after
}

func isWordList(v origin.Value) bool {
	joinsLists := v.Expr.Op == ir.OpCall &&
		slices.Contains([]string{"concat", "flatten", "compact", "distinct", "tolist"}, v.Expr.Name)
	return v.Whole() && (v.Expr.Op == ir.OpTuple || joinsLists)
}

// readWords checks only the first word of v. So an input may be a whole command, including its
// script, but may not be the script of a shell that the plan names.
func (c *commandChecker) readWords(readers []argv.Reader, v origin.Value, written *ir.Expr) []argv.Reader {
	for i, word := range wordsOf(v) {
		var after []argv.Reader
		for _, r := range readers {
			role, next := r.Next(word)
			after = union(after, next)
			switch {
			case i == 0 && role == argv.Script:
				c.checkScript(v, written, next[0])
			case i == 0 && role == argv.Program:
				c.checkProgram(v, written)
			}
		}
		readers = after
	}
	return readers
}

func wordsOf(v origin.Value) []argv.Word {
	if !v.Whole() {
		return []argv.Word{{Partial: true}}
	}
	value := v.Scope.Value(v.Expr)
	if text, ok := textOf(value); ok {
		return []argv.Word{{Text: text}}
	}
	if texts, known := facts.Strings(value); known {
		words := make([]argv.Word, len(texts))
		for i, text := range texts {
			words[i].Text = text
		}
		return words
	}
	word := argv.Word{Partial: true}
	if v.Expr.Op == ir.OpTemplate && len(v.Expr.Args) > 0 {
		word.Text, _ = textOf(v.Scope.Value(v.Expr.Args[0]))
	}
	return []argv.Word{word}
}

// textOf returns v as a command would get it, if it is a known string, number or bool.
func textOf(v cty.Value) (string, bool) {
	text, err := values.Convert(v, types.String)
	if err != nil || !text.IsKnown() || text.IsNull() {
		return "", false
	}
	return text.AsString(), true
}

func union(a, b []argv.Reader) []argv.Reader {
	for _, r := range b {
		if !slices.Contains(a, r) {
			a = append(a, r)
		}
	}
	return a
}

func (c *commandChecker) checkScript(v origin.Value, written *ir.Expr, r argv.Reader) {
	trace, found := c.untrusted.From(v)
	if !found {
		return
	}
	fix := `keep the script constant, and pass the value in env or as a later argument: ["sh", "-c", "echo \"$1\"", "sh", VALUE]`
	if r.Interpreter() != "a shell" {
		fix = "keep the script constant, and have it read the value from env or from a later argument"
	}
	c.report(c.diagnosticFor(trace, v, written, "%s is run as code: it is part of the script that %s gives to %s",
		nameOf(trace.Origin), c.node, r.Interpreter()).WithFix("%s", fix))
}

func (c *commandChecker) checkProgram(v origin.Value, written *ir.Expr) {
	if trace, found := c.results.From(v); found {
		name := nameOf(trace.Origin)
		c.report(c.diagnosticFor(trace, v, written, "%s chooses the program that %s runs", name, c.node).
			WithFix("name the program in the plan, or let the stage choose among a few with an enum(...) output"))
	}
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
