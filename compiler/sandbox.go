package compiler

import (
	"slices"

	"dzplan/compiler/ir"
	"dzplan/internal/ruleid"
	"dzplan/lang/diag"
)

// checkSandbox checks the sandbox block inside b, if there is one.
func (c *checker) checkSandbox(b *block) {
	if sandbox := b.first("sandbox"); sandbox != nil {
		c.checkBlock(sandbox)
		c.loader.hasSandbox = true
	}
}

func lowerSandbox(outer *block) *ir.SandboxBlock {
	b := outer.first("sandbox")
	if b == nil {
		return nil
	}
	list := func(name string) *ir.Allowlist {
		if _, ok := b.constant(name); !ok {
			return nil
		}
		return &ir.Allowlist{Entries: b.texts(name), Range: b.expr(name).Range}
	}
	return &ir.SandboxBlock{Network: list("network"), Write: list("write"), Read: list("read"), Range: b.at}
}

// refuseWiderSandboxes reports each entry that a stage asks for and does not get,
// because the project or a calling plan does not allow it.
func (l *loader) refuseWiderSandboxes(p *ir.Program) {
	if !l.hasSandbox {
		return
	}
	type entry struct {
		list *ir.Allowlist
		text string
	}
	reported := map[entry]bool{}
	check := func(name string, asked *ir.Allowlist, granted []string) {
		if asked == nil {
			return
		}
		for _, text := range asked.Entries {
			if !slices.Contains(granted, text) && !reported[entry{asked, text}] {
				reported[entry{asked, text}] = true
				l.report(diag.Errorf(ruleid.Schema, asked.Range,
					"%s has %q, which the sandbox around this plan does not allow", name, text).
					WithFix("a plan can only narrow the sandbox of %s or of its caller; "+
						"add the entry there, or remove it here", projectFile))
			}
		}
	}
	// Each block is judged by what it would give a command that stood in its place.
	checkBlock := func(around []*ir.Stage, b *ir.SandboxBlock) {
		if b != nil {
			granted := p.SandboxOf(append(slices.Clip(around), &ir.Stage{Sandbox: b}), false)
			check("network", b.Network, granted.Network)
			check("write", b.Write, granted.Write)
			check("read", b.Read, granted.Read)
		}
	}
	checkBlock(nil, p.Plan.Sandbox)
	p.Plan.Body.WalkPaths(func(path []*ir.Stage) {
		stage := path[len(path)-1]
		checkBlock(path[:len(path)-1], stage.Sandbox)
		if stage.Callee != nil {
			checkBlock(path, stage.Callee.Sandbox)
		}
	})
}
