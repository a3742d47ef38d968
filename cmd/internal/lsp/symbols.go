package lsp

import (
	"strings"

	"go.lsp.dev/protocol"

	"dzplan/cmd/internal/lsp/outline"
	"dzplan/internal/safetext"
	"dzplan/stdlib"
)

func (s *server) documentSymbols(p *protocol.DocumentSymbolParams) []protocol.DocumentSymbol {
	doc := s.files.open[p.TextDocument.URI]
	if doc == nil || !doc.isHCL() {
		return nil
	}
	return symbolsIn(doc, outline.Read(doc.content).Root, doc.schema())
}

// symbolsIn lists the blocks and locals in a block, whose spec may be nil.
func symbolsIn(doc *document, block *outline.Item, spec *stdlib.Block) []protocol.DocumentSymbol {
	var symbols []protocol.DocumentSymbol
	for _, item := range block.Items {
		symbol := protocol.DocumentSymbol{Range: doc.rangeOf(item.Span), SelectionRange: doc.rangeOf(item.Name.Span)}
		switch {
		case item.IsBlock:
			inner := innerSpec(spec, item)
			symbol.Name = safetext.Line(strings.Join(append([]string{item.Name.Text}, item.Labels...), "."))
			symbol.Kind = symbolKind(inner)
			symbol.Children = symbolsIn(doc, item, inner)
		case spec != nil && spec.Open:
			symbol.Name = "local." + item.Name.Text
			symbol.Kind = protocol.SymbolKindVariable
		default:
			continue
		}
		symbols = append(symbols, symbol)
	}
	return symbols
}

func symbolKind(spec *stdlib.Block) protocol.SymbolKind {
	switch {
	case spec == nil || spec.Stage == nil:
		return protocol.SymbolKindStruct
	case spec.Stage.Container:
		return protocol.SymbolKindModule
	}
	return protocol.SymbolKindFunction
}
