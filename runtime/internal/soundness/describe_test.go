package soundness

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"dzplan/runtime/internal/soundness/oracle"
)

// This file tells the oracle what a plan says. It reads the generated text, not the compiled plan.

// runTimeValues is what the command `choose` prints. It is the same throughout a simulation.
type runTimeValues struct {
	Dir      string   `json:"dir"`
	Dirs     []string `json:"dirs"`
	Flag     bool     `json:"flag"`
	Revision string   `json:"revision"`
}

// A place is a block with what it has from the containers around it.
type place struct {
	*block
	outer   *place // nil for the root
	address string
	lineage string
	item    string // each.value, if that is a directory
}

// bodyOf returns a container's blocks. A second call of a file has none of its own.
func (p *plan) bodyOf(b *block) []*block {
	if b.kind == "call" {
		return p.byName[strings.TrimSuffix(strings.TrimPrefix(b.attrs["source"], `"./`), `.plan.hcl"`)].body
	}
	return b.body
}

// itemsOf returns the directories that a fanout goes over, if it goes over any.
func itemsOf(fanout *block, values runTimeValues) []string {
	switch over := fanout.attrs["over"]; {
	case strings.HasSuffix(over, ".dirs"):
		return values.Dirs
	case strings.Contains(over, `"a"`):
		return []string{"a", "b"}
	}
	return nil
}

// locate follows an address such as f03[0].l04[2].a05 from the root.
func (p *plan) locate(address string, values runTimeValues) *place {
	at := &place{block: p.root}
	for segment := range strings.SplitSeq(address, ".") {
		name, key, _ := strings.Cut(strings.TrimSuffix(segment, "]"), "[")
		b := p.byName[name]
		if b == nil {
			return nil
		}
		at = &place{block: b, outer: at, address: at.address + "." + segment, lineage: at.lineage + "." + name, item: at.item}
		if b.kind == "fanout" {
			at.lineage += "[" + key + "]"
			at.item = key
			if i, err := strconv.Atoi(key); err == nil && i < len(itemsOf(b, values)) {
				at.item = itemsOf(b, values)[i]
			}
		}
	}
	return at
}

var runTimeDir = regexp.MustCompile(`\$\{exec\.\w+\.output\.dir\}`)

func (at *place) globs(attr string, values runTimeValues) oracle.Globs {
	text := at.attrs[attr]
	if text == "" && attr == "covers" {
		return oracle.Globs{"**"}
	}
	text = strings.ReplaceAll(text, "${each.value}", at.item)
	text = runTimeDir.ReplaceAllLiteralString(text, values.Dir)
	var globs oracle.Globs
	if err := json.Unmarshal([]byte(cmp.Or(text, "[]")), &globs); err != nil {
		panic(err)
	}
	return globs
}

// matches reports whether a selector such as exec[tag=ship], in the plan at top, picks a stage.
func (at *place) matches(selector string, top *place) bool {
	kind, tag, hasTag := strings.Cut(strings.TrimSuffix(selector, "]"), "[tag=")
	if kind != at.kind {
		return false
	}
	for ; hasTag && at != top; at = at.outer {
		if strings.Contains(at.attrs["tags"], tag) {
			return true
		}
	}
	return !hasTag
}

// rulesOf returns the invariants of the file that a block stands for.
func (p *plan) rulesOf(b *block) []string {
	var rules []string
	for _, inner := range p.bodyOf(b) {
		switch inner.kind {
		case "invariant":
			rules = append(rules, strings.Trim(inner.attrs["rule"], `"`))
		case projectBlock:
			rules = append(rules, p.rulesOf(inner)...)
		}
	}
	return rules
}

func (p *plan) describe(at *place, values runTimeValues) *oracle.Stage {
	s := &oracle.Stage{
		Address: at.address[1:], Lineage: at.lineage,
		Writes: at.globs("writes", values), Shared: at.globs("shared", values), Covers: at.globs("covers", values),
	}
	if at.kind == "save" {
		s.Writes = oracle.Globs{strings.Trim(at.attrs["path"], `"`)}
	}
	for _, selector := range []string{at.kind, at.kind + "[tag=key]"} {
		if at.matches(selector, nil) {
			s.Matches = append(s.Matches, selector)
		}
	}
	for top := at.outer; top != nil; top = top.outer {
		if top.kind == "workspace" && s.Workspace == "" {
			s.Workspace = top.address[1:]
		}
		for _, text := range p.rulesOf(top.block) {
			words := strings.Fields(text)
			if words[0] != "every" {
				continue
			}
			name := strconv.Quote(text) + top.address
			object := words[len(words)-1]
			if at.matches(words[1], top) {
				rule := &oracle.Rule{Name: name, Object: object, Fresh: words[3] == "fresh"}
				rule.Covers = p.coversOf(object, top, top, values)
				s.GuardedBy = append(s.GuardedBy, rule)
			}
		}
	}
	p.describeGates(s, at)
	return s
}

// coversOf returns the covers of each stage below at that a selector picks.
func (p *plan) coversOf(selector string, top, at *place, values runTimeValues) []oracle.Globs {
	var covers []oracle.Globs
	for _, b := range p.bodyOf(at.block) {
		items := []string{at.item}
		if b.kind == "fanout" && len(itemsOf(b, values)) > 0 {
			items = itemsOf(b, values)
		}
		for _, item := range items {
			inner := &place{block: b, outer: at, item: item}
			if inner.matches(selector, top) {
				covers = append(covers, inner.globs("covers", values))
			}
			covers = append(covers, p.coversOf(selector, top, inner, values)...)
		}
	}
	return covers
}

// describeGates finds the gates whose `require` cannot hold unless a stage is ok.
func (p *plan) describeGates(s *oracle.Stage, at *place) {
	needs := func(gate *block) bool {
		return gate.kind == "gate" && slices.Contains(strings.Split(gate.attrs["require"], " && "), at.String()+".ok")
	}
	p.root.walk(func(_, gate *block) {
		reads := gate.kind == "gate" && strings.Contains(gate.attrs["require"], at.String()+".ok")
		s.StopsRun = s.StopsRun || reads && gate.attrs["stop"] != ""
	})
	for outer := at.outer; outer != nil; outer = outer.outer {
		if outer.attrs["allow_failure"] != "" || outer.attrs["join"] != "" {
			return
		}
	}
	for _, gate := range p.bodyOf(at.outer.block) {
		if needs(gate) && gate.attrs["stop"] == "" && gate.attrs["when"] == "" && gate.attrs["allow_failure"] == "" {
			s.RequiredBy = append(s.RequiredBy, (at.outer.address + "." + gate.name)[1:])
		}
	}
}
