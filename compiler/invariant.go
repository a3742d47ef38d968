package compiler

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/alecthomas/participle/v2"
	"github.com/alecthomas/participle/v2/lexer"

	"dzplan/compiler/ir"
	"dzplan/internal/glob"
	"dzplan/internal/ruleid"
	"dzplan/internal/spell"
	"dzplan/lang"
	"dzplan/lang/diag"
	"dzplan/stdlib"
)

// The grammar of an invariant. It takes any word for a kind or a key, so that
// a wrong one gets a better message than a parser can give.
type (
	ruleSyntaxTree struct {
		Every       *everyRule       `parser:"  'every' @@"`
		No          *noRule          `parser:"| 'no' @@"`
		AtMost      *atMostRule      `parser:"| 'at' 'most' @@"`
		Independent *independentRule `parser:"| @@"`
	}
	everyRule struct {
		Subject selector `parser:"@@ 'after'"`
		Fresh   bool     `parser:"@'fresh'?"`
		Object  selector `parser:"@@"`
	}
	noRule struct {
		Subject selector  `parser:"@@"`
		Object  *selector `parser:"('beside' @@)?"`
	}
	atMostRule struct {
		Limit   word     `parser:"@@"`
		Subject selector `parser:"@@"`
	}
	independentRule struct {
		Subject selector `parser:"@@ 'independent' 'of'"`
		Object  selector `parser:"@@"`
	}
	selector struct {
		Kind  word   `parser:"@@"`
		Tests []test `parser:"('[' @@ (',' @@)* ']')?"`
	}
	test struct {
		Key      word   `parser:"@@"`
		Operator string `parser:"@('=' | '!=')"`
		Value    word   `parser:"@@"`
	}
	word struct {
		Pos  lexer.Position
		Text string `parser:"@(Word | String)"`
	}
)

var ruleParser = sync.OnceValue(func() *participle.Parser[ruleSyntaxTree] {
	tokens := lexer.MustSimple([]lexer.SimpleRule{
		{Name: "space", Pattern: `\s+`},
		{Name: "Word", Pattern: `[\pL\pN_][\pL\pM\pN_.-]*`},
		{Name: "String", Pattern: `"(?:\\.|[^"\\])*"|'[^']*'`},
		{Name: "Other", Pattern: `!=|==|.`},
	})
	return participle.MustBuild[ruleSyntaxTree](participle.Lexer(tokens), participle.UseLookahead(0))
})

const ruleForms = "write `every S after [fresh] S`, `no S [beside S]`, `at most N S` or `S independent of S`, " +
	"where S is like exec[tag=ship]"

func (c *checker) invariants(top *block) []*ir.Invariant {
	var invariants []*ir.Invariant
	for _, b := range slices.SortedFunc(slices.Values(c.distinct(top, "invariant")), byName) {
		c.constants(b)
		if _, ok := b.constant("rule"); !ok {
			continue
		}
		reported := len(c.diags)
		reader := ruleReader{unit: c.unit, text: b.text("rule"), attr: b.attr("rule")}
		if inv := reader.read(); len(c.diags) == reported {
			inv.Name = b.name
			inv.Range = b.at
			invariants = append(invariants, inv)
		}
	}
	return invariants
}

// A ruleReader lowers the text of one invariant.
type ruleReader struct {
	*unit
	text string
	attr *attr
}

func (r ruleReader) read() *ir.Invariant {
	const longest = 4096
	if len(r.text) > longest {
		r.report(diag.Errorf(ruleid.Syntax, r.attr.tree.Range, "the rule is longer than the limit of %d bytes",
			longest).WithFix("split it into several invariants"))
		return nil
	}
	tree, err := ruleParser().ParseString("", r.text)
	switch {
	case err != nil:
		r.reportSyntax(err)
		return nil
	case tree.Every != nil:
		return &ir.Invariant{
			Form: ir.FormAfter, Subject: r.selector(tree.Every.Subject), Object: r.selector(tree.Every.Object),
			Fresh: tree.Every.Fresh,
		}
	case tree.No != nil && tree.No.Object != nil:
		return &ir.Invariant{
			Form: ir.FormBeside, Subject: r.selector(tree.No.Subject), Object: r.selector(*tree.No.Object),
		}
	case tree.No != nil:
		return &ir.Invariant{Form: ir.FormNo, Subject: r.selector(tree.No.Subject)}
	case tree.AtMost != nil:
		limit, err := strconv.Atoi(tree.AtMost.Limit.Text)
		if err != nil {
			r.report(diag.Errorf(ruleid.Syntax, r.at(tree.AtMost.Limit),
				"the rule has %s where a whole number should be", tree.AtMost.Limit.Text).
				WithFix("write it as in `at most 3 agent`"))
		}
		return &ir.Invariant{Form: ir.FormAtMost, Limit: limit, Subject: r.selector(tree.AtMost.Subject)}
	}
	return &ir.Invariant{
		Form: ir.FormIndependent, Subject: r.selector(tree.Independent.Subject),
		Object: r.selector(tree.Independent.Object),
	}
}

func (r ruleReader) reportSyntax(err error) {
	offset := 0
	if placed, ok := errors.AsType[participle.Error](err); ok {
		offset = placed.Position().Offset
	}
	keywords := []string{"every", "no", "at", "most", "after", "fresh", "beside", "independent", "of"}
	tokens, _ := ruleParser().Lex("", strings.NewReader(r.text)) // every character is some token
	found := word{}
	end := len(strings.TrimRight(r.text, " \t\n"))
	found.Pos.Offset = end
	for i, t := range tokens {
		if t.EOF() || t.Pos.Offset < offset {
			continue
		}
		// A misspelled `every` or `fresh` passes for a kind, and the word after it takes the blame.
		if i > 0 && !slices.Contains(keywords, tokens[i-1].Value) &&
			spell.Closest(tokens[i-1].Value, []string{"every", "fresh"}) != "" {
			t = tokens[i-1]
		}
		found = word{t.Pos, t.Value}
		break
	}
	d := diag.Errorf(ruleid.Syntax, r.at(found), "the rule has an unexpected %q", found.Text).WithFix(ruleForms)
	switch near := spell.Closest(found.Text, keywords); {
	case found.Text == "":
		d.Message = "the rule ends too soon"
	case found.Text == "==":
		d = d.WithFix("write = or !=")
	case found.Text == "*" || found.Text == "/":
		d = d.WithFix("put the pattern in quotes")
	case near != "" && near != found.Text && len(found.Text) > 2:
		d = d.WithFix("did you mean %q?", near)
	}
	r.report(d)
}

func (r ruleReader) selector(s selector) ir.Selector {
	kinds := []string{"stage"}
	for _, def := range stdlib.Kinds() {
		kinds = append(kinds, string(def.Kind))
	}
	r.oneOf(s.Kind, "kind of stage", kinds)
	out := ir.Selector{Kind: s.Kind.Text}
	for _, t := range s.Tests {
		r.oneOf(t.Key, "property to select by", []string{"name", "tag", "family", "writes"})
		value := strings.Trim(t.Value.Text, `'`)
		if value != "" && t.Value.Text[0] == '"' {
			var err error
			value, err = strconv.Unquote(value)
			if err != nil {
				r.report(diag.Errorf(ruleid.Syntax, r.at(t.Value), "the string has an invalid escape").
					WithFix(`write \\ for a backslash`))
				continue
			}
		}
		if t.Key.Text == "family" {
			value = strings.ToLower(value)
		}
		if err := glob.Check(value); t.Key.Text == "writes" && err != nil {
			r.report(diag.Errorf(ruleid.TypeMismatch, r.at(t.Value), "%v", err).
				WithFix(`write a pattern inside the workspace, such as "src/**"`))
		}
		out.Tests = append(out.Tests, ir.Test{Key: t.Key.Text, Negated: t.Operator == "!=", Value: value})
	}
	return out
}

func (r ruleReader) oneOf(w word, what string, known []string) {
	if !slices.Contains(known, w.Text) {
		r.report(diag.Errorf(ruleid.UnknownReference, r.at(w), "%q is not a %s", w.Text, what).
			WithFix("%s", spell.Hint(w.Text, known)))
	}
}

// at finds a word of the rule in the file. Escapes and a heredoc's indentation
// only add characters, so the rule's text is matched against the source as a
// subsequence. If the rule was computed, the place is the whole expression.
func (r ruleReader) at(w word) diag.Range {
	whole := r.attr.tree.Range
	_, literal, ok := literalText(r.attr.source)
	if !ok || literal.File != r.file.Name {
		return whole
	}
	src, _ := r.loader.source(r.where)
	text, _ := lang.Text(r.file.Name, src.source.Text) // it has parsed
	at := diag.Range{File: literal.File}
	pos := diag.Pos{Line: 1, Column: 1}
	matched := 0
	for _, char := range string(text) {
		if comparePos(pos, whole.End) > 0 {
			break
		}
		next, size := utf8.DecodeRuneInString(r.text[matched:])
		if comparePos(pos, literal.Start) >= 0 {
			if matched == w.Pos.Offset+len(w.Text) {
				at.End = pos
				if w.Text == "" {
					at.Start = pos
				}
				return at
			}
			if char == next {
				if matched == w.Pos.Offset {
					at.Start = pos
				}
				matched += size
			}
		}
		pos.Column++
		if char == '\n' {
			pos = diag.Pos{Line: pos.Line + 1, Column: 1}
		}
	}
	return whole
}
