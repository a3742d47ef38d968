package ir

import (
	"cmp"
	"slices"

	"dzplan/internal/allowlist"
	"dzplan/internal/kind"
	"dzplan/lang/diag"
)

// A SandboxBlock is a `sandbox` block as written. A list that is nil is taken from the block around it.
type SandboxBlock struct {
	Network *Allowlist `json:"network,omitempty"`
	Write   *Allowlist `json:"write,omitempty"`
	Read    *Allowlist `json:"read,omitempty"`
	Range   diag.Range `json:"range,omitzero"`
}

// An Allowlist is one attribute of a sandbox block.
type Allowlist struct {
	Entries []string   `json:"entries,omitempty"`
	Range   diag.Range `json:"range,omitzero"`
}

// A Sandbox is what a confined stage may use besides the defaults.
type Sandbox struct {
	Network []string `json:"network,omitempty"`
	Write   []string `json:"write,omitempty"`
	Read    []string `json:"read,omitempty"`
}

// SandboxOf returns the sandbox of a stage, or nil if the stage is not confined.
// Path is the containers around the stage, outermost first, and then the stage.
// Forced is `run --sandbox`, which stands for an empty block where none applies.
//
// Within one plan file the innermost block that sets a list decides. That list
// is then cut down to what the project and the calls that lead to the file allow.
func (p *Program) SandboxOf(path []*Stage, forced bool) *Sandbox {
	stage := path[len(path)-1]
	traits := kind.Of(stage.Kind)
	// A planner must not get a command out of the sandbox by writing exec for check.
	isGenerated := slices.ContainsFunc(path[:len(path)-1], func(s *Stage) bool { return s.Planner() != "" })
	confined := traits.Confined() || traits.RunsCommand && isGenerated || stage.Planner() != ""
	if !confined && (stage.Sandbox == nil || stage.Inner() != nil) {
		return nil
	}
	limit := p.Sandbox.within(nil)
	block := p.Plan.Sandbox
	for _, s := range path {
		block = s.Sandbox.over(block)
		if s.Callee != nil {
			limit = block.within(limit)
			block = s.Callee.Sandbox
		}
	}
	sandbox := block.within(limit)
	if sandbox == nil && forced {
		return &Sandbox{}
	}
	return sandbox
}

// over fills in the lists that b leaves out. Either block may be nil.
func (b *SandboxBlock) over(outer *SandboxBlock) *SandboxBlock {
	if b == nil || outer == nil {
		return cmp.Or(b, outer)
	}
	return &SandboxBlock{Network: cmp.Or(b.Network, outer.Network), Write: cmp.Or(b.Write, outer.Write), Read: cmp.Or(b.Read, outer.Read)}
}

// within returns what b allows under a limit. Either may be nil.
func (b *SandboxBlock) within(limit *Sandbox) *Sandbox {
	switch {
	case b == nil:
		return limit
	case limit == nil:
		return &Sandbox{Network: b.Network.or(nil), Write: b.Write.or(nil), Read: b.Read.or(nil)}
	}
	return &Sandbox{
		Network: covered(b.Network.or(limit.Network), limit.Network, allowlist.CoversHost),
		Write:   covered(b.Write.or(limit.Write), limit.Write, allowlist.CoversPath),
		Read:    covered(b.Read.or(limit.Read), slices.Concat(limit.Read, limit.Write), allowlist.CoversPath),
	}
}

func (l *Allowlist) or(inherited []string) []string {
	if l == nil {
		return inherited
	}
	return l.Entries
}

func covered(entries, limit []string, covers func([]string, string) bool) []string {
	return slices.DeleteFunc(slices.Clone(entries), func(entry string) bool { return !covers(limit, entry) })
}

// WalkPaths is like [Block.Walk], but gives each stage after the containers around it.
// The slice is valid only during the visit.
func (b *Block) WalkPaths(visit func(path []*Stage)) { b.walkPaths(nil, visit) }

func (b *Block) walkPaths(around []*Stage, visit func([]*Stage)) {
	if b == nil {
		return
	}
	for _, s := range b.Stages {
		path := append(slices.Clip(around), s)
		visit(path)
		s.Inner().walkPaths(path, visit)
	}
}
