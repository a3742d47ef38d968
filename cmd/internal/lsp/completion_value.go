package lsp

import (
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
	"go.lsp.dev/protocol"

	"dzplan/cmd/internal/cli"
	"dzplan/cmd/internal/lsp/outline"
	"dzplan/compiler/ir"
	"dzplan/lang/diag"
	"dzplan/lang/types"
	"dzplan/lint"
	"dzplan/stdlib"
)

// valueOffers completes an attribute's value, in which a word has been typed from start.
func (c *cursor) valueOffers(start int) ([]offer, int) {
	e := c.expressionBefore(start)
	top, form := e.top(), c.attrSpec().Form
	switch {
	case top.opener.OpensString():
		if top.opener.Text != `"` || slices.ContainsFunc(top.terms, func(t term) bool { return t.Kind != outline.Literal }) {
			return nil, start
		}
		return c.textOffers(e, c.doc.content[top.opener.End:c.offset]), top.opener.End
	case len(top.terms) > 0 && top.terms[len(top.terms)-1].is("."):
		return c.memberOffers(e, lastChain(top.terms[:len(top.terms)-1])), start
	case e.atKey():
		return keyOffers(e.wanted(c.attrType()), top.keys()), start
	case e.afterOperand():
		return nil, start
	case form == stdlib.TypeExpr:
		return keywordOffers(stdlib.TypeWords(), protocol.CompletionItemKindTypeParameter), start
	case form == stdlib.Stages:
		return c.nameOffers(e, ""), start
	}
	var offers []offer
	for _, o := range c.textOffers(e, "") {
		o.label, o.insert = quote(o.label), ""
		offers = append(offers, o)
	}
	if t := e.wanted(c.attrType()); t != nil && t.Kind == types.KindBool {
		offers = append(offers, offer{label: "true", kind: protocol.CompletionItemKindKeyword}, offer{label: "false", kind: protocol.CompletionItemKindKeyword})
	}
	return slices.Concat(offers, c.nameOffers(e, ""), functionOffers()), start
}

// attrType returns the type that the attribute at the cursor must have, or nil.
func (c *cursor) attrType() *types.Type {
	if c.inStageAttr("inputs") && c.callee() != nil {
		var fields []types.Field
		for _, in := range c.callee().Inputs {
			fields = append(fields, types.Field{Name: in.Name, Type: in.Type, Optional: in.Default != nil})
		}
		return types.Object(fields...)
	}
	if c.attrSpec().Name == "default" {
		return c.declaredType(c.block().Item)
	}
	return c.attrSpec().Type
}

func quote(text string) string { return string(hclwrite.TokensForValue(cty.StringVal(text)).Bytes()) }

// textOffers returns the whole strings that suit a place where typed follows the quote.
func (c *cursor) textOffers(e *expression, typed string) []offer {
	var offers []offer
	add := func(kind protocol.CompletionItemKind, text, detail, doc string) {
		quoted := quote(text)
		offers = append(offers, offer{label: text, insert: quoted[1 : len(quoted)-1], kind: kind, detail: detail, doc: doc})
	}
	switch t := e.wanted(c.attrType()); {
	case t == nil:
	case t.Kind == types.KindEnum:
		for _, value := range t.Values {
			add(protocol.CompletionItemKindEnumMember, value, "", "")
		}
	case c.inStageAttr("model"):
		for _, text := range routesAfter(c.routes(), typed) {
			if route, err := c.routes().Route(text); err == nil {
				add(protocol.CompletionItemKindValue, text, "family "+strings.Join(route.Families(), " and "), "")
			}
		}
	case c.inStageAttr("source"):
		for _, source := range slices.Concat(c.plansBeside(typed), stdlib.PlanSources()) {
			add(protocol.CompletionItemKindFile, source, "", "")
		}
	case c.attrSpec().Name == "disable":
		for _, rule := range lint.Rules() {
			if rule.Severity == diag.Warning {
				add(protocol.CompletionItemKindEnumMember, rule.ID, "", rule.Doc)
			}
		}
	}
	return offers
}

// routesAfter completes the last part of a route.
func routesAfter(program *ir.Program, typed string) []string {
	stem := typed[:strings.LastIndexByte(typed, ':')+1]
	if stem == "" {
		return program.RouteHeads()
	}
	var routes []string
	for _, head := range program.RouteHeads() {
		if r, err := program.Route(head); err == nil && r.Backend+":" == stem && r.Model != "" {
			routes = append(routes, stem+r.Model)
		}
	}
	for _, effort := range ir.Efforts() {
		routes = append(routes, stem+effort)
	}
	return routes
}

// plansBeside lists the plans and directories in the directory that has been typed.
func (c *cursor) plansBeside(typed string) []string {
	dir, _ := path.Split(typed)
	entries, _ := os.ReadDir(filepath.Join(filepath.Dir(c.doc.path), filepath.FromSlash(dir))) // it may be half typed
	var sources []string
	for _, entry := range entries {
		switch name := entry.Name(); {
		case strings.HasPrefix(name, "."), dir+name == c.doc.name():
		case entry.IsDir():
			sources = append(sources, dir+name+"/")
		case cli.IsPlanName(name):
			sources = append(sources, dir+name)
		}
	}
	return sources
}

// nameOffers returns the rest of each name in sight that starts with prefix.
func (c *cursor) nameOffers(e *expression, prefix string) []offer {
	names, descriptions := e.names(e.frames), c.descriptions()
	var offers []offer
	for _, name := range slices.Sorted(maps.Keys(names)) {
		if rest, ok := strings.CutPrefix(name, prefix); ok {
			o := offer{label: rest, kind: protocol.CompletionItemKindVariable, detail: names[name].String(), doc: descriptions[e.symbols[name].Definition]}
			if def := stageKind(name); def != nil {
				o.kind, o.detail = protocol.CompletionItemKindClass, string(def.Kind)
			}
			offers = append(offers, o)
		}
	}
	return offers
}

// memberOffers returns what may follow a chain and a dot.
func (c *cursor) memberOffers(e *expression, chain []term) []offer {
	t := typeOf(chain, e.names(e.frames))
	if t == nil {
		return c.nameOffers(e, spelling(chain)+".")
	}
	if c.attrSpec().Form == stdlib.Stages {
		return nil
	}
	offers := keyOffers(t, nil)
	for i, o := range offers {
		offers[i].insert, offers[i].doc = "", fieldDoc(spelling(chain)+"."+o.label)
	}
	return offers
}

// keyOffers returns the fields of an object's type that are not among those written.
func keyOffers(t *types.Type, written []string) []offer {
	if t == nil {
		return nil
	}
	var offers []offer
	for _, f := range t.Fields {
		if hclsyntax.ValidIdentifier(f.Name) && !slices.Contains(written, f.Name) {
			offers = append(offers, offer{label: f.Name, insert: f.Name + " = ", kind: protocol.CompletionItemKindField, detail: f.Type.String()})
		}
	}
	return offers
}

func functionOffers() []offer {
	offers := keywordOffers(functions(), protocol.CompletionItemKindFunction)
	slices.SortFunc(offers, func(a, b offer) int { return strings.Compare(a.label, b.label) })
	return offers
}

func keywordOffers(keywords []stdlib.Keyword, kind protocol.CompletionItemKind) []offer {
	var offers []offer
	for _, k := range keywords {
		o := offer{label: k.Name, kind: kind, detail: k.Usage, doc: k.Doc}
		if k.Usage != k.Name {
			o.snippet = k.Name + "($0)"
		}
		offers = append(offers, o)
	}
	return offers
}
