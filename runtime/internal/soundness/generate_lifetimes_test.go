package soundness

import (
	"fmt"
	"slices"
	"strconv"
)

// addLifetimes adds saves, services and `finally` stages to some plans. It has a
// source of randomness of its own, so the rest of each plan is as it would be without it.
func (g *generator) addLifetimes(seed uint64, root *block) {
	g.random = newRandom(seed, "lifetimes")
	if !g.oneIn(4) {
		return
	}
	bodies := []*block{root}
	root.walk(func(_, b *block) {
		if len(stagesIn(b, "agent", "check", "exec")) > 0 {
			bodies = append(bodies, b)
		}
	})
	for range 1 + g.IntN(3) {
		body := pick(g.random, root, pick(g.random, bodies...))
		b := pick(g.random, g.addSave, g.addService, g.addService, g.addFinally)(body)
		if b != nil && g.oneIn(3) {
			b.attrs["tags"] = `["ship"]`
			rule := fmt.Sprintf("every %s[tag=ship] after fresh %s", b.kind, pick(g.random, g.objects...))
			g.add(root, "invariant").attrs["rule"] = strconv.Quote(rule)
		}
	}
}

func stagesIn(body *block, kinds ...string) []*block {
	return slices.DeleteFunc(slices.Clone(body.body), func(b *block) bool { return !slices.Contains(kinds, b.kind) })
}

// replyIn returns an expression for what one of some stages said.
func (g *generator) replyIn(stages []*block) string {
	agents := stagesIn(&block{body: stages}, "agent")
	if len(agents) == 0 {
		return `"text"`
	}
	return fmt.Sprintf(`try(%s.text, "none")`, pick(g.random, agents...))
}

func (g *generator) addSave(body *block) *block {
	text := g.replyIn(body.body)
	b := g.add(body, "save")
	b.attrs["path"] = pick(g.random, `"a/x"`, `"a/new"`, `"b/new"`, `"top"`)
	b.attrs["text"] = text
	return b
}

func (g *generator) addService(body *block) *block {
	users := stagesIn(body, "agent", "check", "exec", "review", "loop", "fanout", "workspace", "call")
	users = slices.DeleteFunc(users, func(b *block) bool { return b.attrs["command"] == `["choose"]` }) // earlier stages read it
	if len(users) == 0 {
		return nil
	}
	first := g.IntN(len(users))
	b := g.add(body, "service")
	g.addProgram(b, g.replyIn(users[:first]), "ready")
	g.maybe(4, b, "restart_on", `["a/**"]`, `[]`)
	for i, user := range users[first:] {
		if i == 0 || g.oneIn(2) {
			user.attrs["uses"] = list(append(references(user.attrs["uses"]), b.String())...)
		}
	}
	return b
}

func (g *generator) addFinally(body *block) *block {
	text := g.replyIn(body.body)
	b := g.add(body, "finally")
	g.addProgram(b, text, "stdin")
	if execs := stagesIn(body, "exec"); len(execs) > 0 {
		g.maybe(2, b, "undoes", list(pick(g.random, execs...).String()))
	}
	return b
}

// addProgram has a stage run a command that gets a text in one of three ways, and may write it.
func (g *generator) addProgram(b *block, text, thirdWay string) {
	program := pick(g.random, `"echo"`, `"save"`)
	b.attrs["command"] = list(program)
	if program == `"save"` {
		g.maybe(2, b, "writes", `["a/**"]`, `["b/new"]`)
	}
	switch {
	case g.oneIn(3):
		b.attrs["command"] = list(program, text)
	case g.oneIn(2):
		b.attrs["env"] = fmt.Sprintf("{ NOTE = %s }", text)
	case thirdWay == "ready":
		b.attrs[thirdWay] = list(`"poll"`, text)
	default:
		b.attrs[thirdWay] = text
	}
}
