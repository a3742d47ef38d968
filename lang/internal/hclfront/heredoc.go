package hclfront

import (
	"bytes"
	"math"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// unindentAfterTrims fixes the `<<-` heredocs in a file. HCL tells where a line
// begins by the newline before it, so it forgets to unindent a line whose
// newline a `~}` has removed, and a prompt would read as a Markdown code block.
func unindentAfterTrims(file *hclsyntax.Body, text []byte) {
	if bytes.Contains(text, []byte("~}")) {
		hclsyntax.Walk(file, &unindenter{text: text}) //nolint:errcheck // the walker reports nothing
	}
}

type unindenter struct {
	text    []byte
	margins []int // for each node on the path, that of the innermost heredoc
}

func (f *unindenter) Enter(node hclsyntax.Node) hcl.Diagnostics {
	margin := 0
	if len(f.margins) > 0 {
		margin = f.margins[len(f.margins)-1]
	}
	switch node := node.(type) {
	case *hclsyntax.TemplateExpr:
		if source := node.SrcRange.SliceBytes(f.text); bytes.HasPrefix(source, []byte("<<")) {
			margin = marginOf(string(source))
		}
	case *hclsyntax.LiteralValueExpr:
		if margin > 0 && node.Val.Type() == cty.String && f.followsTrimmedLine(node.SrcRange) {
			line := node.Val.AsString()
			node.Val = cty.StringVal(line[min(margin, indentOf(line)):])
		}
	}
	f.margins = append(f.margins, margin)
	return nil
}

func (f *unindenter) Exit(hclsyntax.Node) hcl.Diagnostics {
	f.margins = f.margins[:len(f.margins)-1]
	return nil
}

// followsTrimmedLine reports whether a literal begins with a line end that a `~}` removed.
func (f *unindenter) followsTrimmedLine(literal hcl.Range) bool {
	before, rest := f.text[:literal.Start.Byte], f.text[literal.Start.Byte:]
	return bytes.HasSuffix(before, []byte("~}")) && bytes.HasPrefix(bytes.TrimLeft(rest, " \t"), []byte("\n"))
}

// marginOf returns how much a heredoc takes from the start of each line.
func marginOf(heredoc string) int {
	lines := strings.Split(heredoc, "\n")
	if !strings.HasPrefix(heredoc, "<<-") || len(lines) < 3 {
		return 0
	}
	margin := math.MaxInt
	for _, line := range lines[1 : len(lines)-1] { // without the two markers
		if strings.TrimSpace(line) != "" {
			margin = min(margin, indentOf(line))
		}
	}
	return margin
}

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }
