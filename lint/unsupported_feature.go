package lint

import (
	"fmt"

	"dzplan/internal/kind"
	"dzplan/internal/policy"
	"dzplan/internal/ruleid"
	"dzplan/internal/spell"
	"dzplan/internal/vendors"
	"dzplan/lang/diag"
	"dzplan/lint/internal/facts"
)

var unsupportedFeature = &rule{
	id:       "unsupported-feature",
	severity: diag.Error,
	doc:      "A route that cannot honour an attribute of its stage.",
	run: func(p *pass) {
		for _, n := range p.Nodes {
			if n.Traits.CallsModel {
				p.checkServerNames(n)
				p.checkFeatures(n)
			}
		}
	},
}

func (p *pass) checkFeatures(n *facts.Node) {
	features := n.Features()
	if len(features) == 0 {
		return
	}
	const fix = "use a backend that supports it, such as %s, or remove the attribute"
	for _, route := range n.Routing().Named {
		for _, f := range policy.Lacking(p.Program.Backend(route.Backend).Protocol, features) {
			p.report(p.at(n.Attrs[policy.AttrOf(f)].Range, "%s may run on %s, which does not support %s", n, route, describeFeature(f)).
				WithFix(fix, backendsWith(f)))
		}
	}
	if n.Routing().Automatic && len(p.EveryRoute(n)) == 0 {
		p.report(p.at(n.Range, "no backend supports all that %s asks for", n).WithFix(fix, backendsWith(features[0])))
	}
}

func describeFeature(f vendors.Feature) string {
	if string(f) != policy.AttrOf(f) {
		return string(f)
	}
	return "`" + string(f) + "`"
}

func backendsWith(f vendors.Feature) string {
	for _, b := range vendors.Backends() {
		if vendors.Supports(b.Protocol, f) {
			return b.Name
		}
	}
	return "one with the protocol " + vendors.CustomProtocol
}

// checkServerNames reports a name in `mcp` that no block declares. It may come from an input, so the compiler cannot.
func (p *pass) checkServerNames(n *facts.Node) {
	if n.Attrs[kind.AttrMCP] == nil {
		return
	}
	var declared []string
	for _, s := range p.Program.MCP {
		declared = append(declared, s.Name)
	}
	names, _ := facts.Strings(n.Attr(kind.AttrMCP))
	for _, name := range names {
		if p.Program.MCPServer(name) != nil {
			continue
		}
		fix := "declare it with an `mcp` block, in the plan or in dzplan.hcl"
		if near := spell.Closest(name, declared); near != "" {
			fix = fmt.Sprintf("did you mean %q?", near)
		}
		p.report(diag.Errorf(ruleid.UnknownReference, n.Attrs[kind.AttrMCP].Range, "there is no MCP server %q", name).
			WithFix("%s", fix))
	}
}
