package lsp

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"go.lsp.dev/protocol"

	"dzplan/cmd/internal/lsp/outline"
	"dzplan/internal/safetext"
	"dzplan/stdlib"
)

// A candidate is one completion. The editor filters them by what has been typed.
type candidate struct {
	label   string
	kind    protocol.CompletionItemKind
	detail  string
	doc     string // Markdown
	insert  string // if it is not the label
	snippet string // instead, for an editor that takes them
}

func (s *server) completion(p *protocol.CompletionParams) []protocol.CompletionItem {
	c := s.cursorAt(p.TextDocumentPositionParams)
	if c == nil {
		return nil
	}
	candidates, start := c.candidates()
	if key := p.Context.TriggerCharacter; key != nil && *key != "." && !strings.HasSuffix(c.doc.content[:start], `"`) {
		return nil // outside a string, that key was an operator
	}
	typed := c.doc.rangeOf(outline.Span{Start: start, End: c.offset})
	var items []protocol.CompletionItem
	for i, o := range candidates {
		edit := &protocol.TextEdit{Range: typed, NewText: cmp.Or(o.insert, o.label)}
		item := protocol.CompletionItem{
			Label: safetext.Line(o.label), Kind: o.kind, TextEdit: edit,
			SortText: protocol.NewOptional(fmt.Sprintf("%05d", i)),
		}
		if s.snippets && o.snippet != "" {
			edit.NewText = o.snippet
			item.InsertTextFormat = protocol.InsertTextFormatSnippet
		}
		if o.detail != "" {
			item.Detail = protocol.NewOptional(truncate(o.detail, 100))
		}
		if o.doc != "" {
			item.Documentation = markdown(o.doc)
		}
		items = append(items, item)
	}
	return items
}

// candidates returns the completions, best first, and the start of the text that they replace.
func (c *cursor) candidates() ([]candidate, int) {
	before := strings.TrimRightFunc(c.doc.content[:c.offset], outline.InWord)
	if c.attr != nil {
		return c.valueCandidates(max(len(before), c.attr.Inside.Start))
	}
	line := strings.Trim(before[strings.LastIndexAny(before, "\n{")+1:], " \t"+byteOrderMark)
	if line != "" || c.block().spec == nil {
		return nil, c.offset
	}
	return c.itemCandidates(), len(before)
}

// itemCandidates returns the attributes and blocks that the block at the cursor may still be given.
func (c *cursor) itemCandidates() []candidate {
	block := c.block()
	written := map[string]bool{}
	renaming := false
	for _, item := range block.Items {
		if item.Name.Touches(c.offset) {
			renaming = true
		} else {
			written[item.Name.Text] = true
		}
	}
	var required, others []candidate
	for _, a := range block.spec.Attrs {
		o := candidate{
			label: a.Name, kind: protocol.CompletionItemKindProperty, detail: attrTypeText(&a), doc: attrDoc(&a),
			insert: a.Name + " = ",
		}
		switch {
		case written[a.Name]:
		case a.Required:
			required = append(required, o)
		default:
			others = append(others, o)
		}
	}
	for _, b := range block.spec.Blocks {
		if !b.Single || !written[b.Type] {
			others = append(others, candidate{
				label: b.Type, kind: protocol.CompletionItemKindClass, detail: "block", doc: b.Doc,
				snippet: blockSnippet(b),
			})
		}
	}
	candidates := slices.Concat(required, others)
	if renaming { // what follows the name is there already
		for i := range candidates {
			candidates[i].insert = ""
			candidates[i].snippet = ""
		}
	}
	return candidates
}

// blockSnippet is a snippet of a block with the attributes that it requires.
func blockSnippet(b *stdlib.Block) string {
	header := b.Type
	if b.Named {
		header += ` "${1:name}"`
	}
	var body []string
	for _, a := range b.Attrs {
		if a.Required {
			body = append(body, fmt.Sprintf("\t%s = $%d", a.Name, len(body)+2))
		}
	}
	return header + " {\n" + cmp.Or(strings.Join(body, "\n"), "\t$0") + "\n}"
}
