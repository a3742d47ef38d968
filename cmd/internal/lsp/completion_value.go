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
	"dzplan/internal/kind"
	"dzplan/lang/diag"
	"dzplan/lang/types"
	"dzplan/lint"
	"dzplan/stdlib"
)

// valueCandidates completes an attribute's value, in which a word has been typed from start.
func (c *cursor) valueCandidates(start int) ([]candidate, int) {
	e := c.expressionBefore(start)
	top := e.top()
	form := c.attrSpec().Form
	switch {
	case top.opener.OpensString():
		isCode := func(t term) bool { return t.Kind != outline.Literal }
		if top.opener.Text != `"` || slices.ContainsFunc(top.terms, isCode) {
			return nil, start
		}
		return c.stringCandidates(e, c.doc.content[top.opener.End:c.offset]), top.opener.End
	case len(top.terms) > 0 && top.terms[len(top.terms)-1].is("."):
		return c.memberCandidates(e, lastChain(top.terms[:len(top.terms)-1])), start
	case e.atKey():
		return keyCandidates(e.wanted(c.attrType()), top.keys()), start
	case e.afterOperand():
		return nil, start
	case form == stdlib.TypeExpr:
		return keywordCandidates(stdlib.TypeWords(), protocol.CompletionItemKindTypeParameter), start
	case form == stdlib.Stages:
		return c.nameCandidates(e, ""), start
	}
	var candidates []candidate
	for _, o := range c.stringCandidates(e, "") {
		o.label = quote(o.label)
		o.insert = ""
		candidates = append(candidates, o)
	}
	if t := e.wanted(c.attrType()); t != nil && t.Kind == types.KindBool {
		candidates = append(candidates,
			candidate{label: "true", kind: protocol.CompletionItemKindKeyword},
			candidate{label: "false", kind: protocol.CompletionItemKindKeyword})
	}
	return slices.Concat(candidates, c.nameCandidates(e, ""), functionCandidates()), start
}

// attrType returns the type that the attribute at the cursor must have, or nil.
func (c *cursor) attrType() *types.Type {
	if c.inStageAttr(kind.AttrInputs) && c.callee() != nil {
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

// stringCandidates returns the whole strings that suit a place where typed follows the quote.
func (c *cursor) stringCandidates(e *expression, typed string) []candidate {
	var candidates []candidate
	add := func(itemKind protocol.CompletionItemKind, text, detail, doc string) {
		quoted := quote(text)
		candidates = append(candidates, candidate{
			label: text, insert: quoted[1 : len(quoted)-1], kind: itemKind, detail: detail, doc: doc,
		})
	}
	switch t := e.wanted(c.attrType()); {
	case t == nil:
	case t.Kind == types.KindEnum:
		for _, value := range t.Values {
			add(protocol.CompletionItemKindEnumMember, value, "", "")
		}
	case c.inRouteAttr():
		for _, text := range routesAfter(c.routes(), typed) {
			if route, err := c.routes().Route(text); err == nil {
				add(protocol.CompletionItemKindValue, text, "family "+familiesOf(route), "")
			}
		}
	case c.inStageAttr(kind.AttrSource):
		for _, source := range slices.Concat(c.plansInDirectory(typed), stdlib.PlanSources()) {
			add(protocol.CompletionItemKindFile, source, "", "")
		}
	case c.attrSpec().Name == "disable":
		for _, rule := range lint.Rules() {
			if rule.Severity == diag.Warning {
				add(protocol.CompletionItemKindEnumMember, rule.ID, "", rule.Doc)
			}
		}
	}
	return candidates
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

// plansInDirectory lists the plans and directories in the directory that has been typed.
func (c *cursor) plansInDirectory(typed string) []string {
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

// nameCandidates returns the rest of each name in scope that starts with prefix.
func (c *cursor) nameCandidates(e *expression, prefix string) []candidate {
	names := e.names(e.frames)
	descriptions := c.descriptions()
	var candidates []candidate
	for _, name := range slices.Sorted(maps.Keys(names)) {
		if rest, ok := strings.CutPrefix(name, prefix); ok {
			o := candidate{
				label: rest, kind: protocol.CompletionItemKindVariable, detail: names[name].String(),
				doc: descriptions[e.symbols[name].Definition],
			}
			def := stageKind(name)
			if c.inStageAttr(kind.AttrUses) && (def == nil || !kind.Of(def.Kind).Background) {
				continue
			}
			if def != nil {
				o.kind = protocol.CompletionItemKindClass
				o.detail = string(def.Kind)
			}
			candidates = append(candidates, o)
		}
	}
	return candidates
}

// memberCandidates returns what may follow a chain and a dot.
func (c *cursor) memberCandidates(e *expression, chain []term) []candidate {
	t := typeOf(chain, e.names(e.frames))
	if t == nil {
		return c.nameCandidates(e, chainText(chain)+".")
	}
	if c.attrSpec().Form == stdlib.Stages {
		return nil
	}
	candidates := keyCandidates(t, nil)
	for i, o := range candidates {
		candidates[i].insert = ""
		candidates[i].doc = fieldDoc(chainText(chain) + "." + o.label)
	}
	return candidates
}

// keyCandidates returns the fields of an object's type that are not among those written.
func keyCandidates(t *types.Type, written []string) []candidate {
	if t == nil {
		return nil
	}
	var candidates []candidate
	for _, f := range t.Fields {
		if hclsyntax.ValidIdentifier(f.Name) && !slices.Contains(written, f.Name) {
			candidates = append(candidates, candidate{
				label: f.Name, insert: f.Name + " = ", kind: protocol.CompletionItemKindField, detail: f.Type.String(),
			})
		}
	}
	return candidates
}

func functionCandidates() []candidate {
	candidates := keywordCandidates(functions(), protocol.CompletionItemKindFunction)
	slices.SortFunc(candidates, func(a, b candidate) int { return strings.Compare(a.label, b.label) })
	return candidates
}

func keywordCandidates(keywords []stdlib.Keyword, itemKind protocol.CompletionItemKind) []candidate {
	var candidates []candidate
	for _, k := range keywords {
		o := candidate{label: k.Name, kind: itemKind, detail: k.Usage, doc: k.Doc}
		if k.Usage != k.Name {
			o.snippet = k.Name + "($0)"
		}
		candidates = append(candidates, o)
	}
	return candidates
}
