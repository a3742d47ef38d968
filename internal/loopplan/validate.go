package loopplan

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"dzplan/internal/diag"
	"dzplan/internal/spell"
)

// A validator checks the format's invariants. One mistake may break several.
type validator struct {
	*Plan
	region map[*Step]*Step // the fanout step of each member and join, and of itself
	member map[*Step]bool
	diags  diag.List
}

func validate(p *Plan) diag.List {
	v := &validator{Plan: p, region: map[*Step]*Step{}, member: map[*Step]bool{}}
	for _, f := range p.fanouts {
		opener := p.step(f.doc.get("stage"))
		v.region[opener] = opener
		for _, s := range f.Chain {
			v.region[s] = opener
			v.member[s] = true
		}
	}
	for _, j := range p.joins {
		v.region[p.step(j.get("stage"))] = p.step(j.get("forStage"))
	}
	v.references()
	v.cycles()
	v.uniqueRows()
	v.fanoutRows()
	v.joinRows()
	v.gateRows()
	v.pauseRows()
	for _, s := range p.Steps {
		v.order(s)
		v.fieldsOfKind(s)
		v.consistency(s)
	}
	v.unsupported()
	return v.diags.Sorted()
}

func (v *validator) report(rule string, at *value, fix, format string, args ...any) {
	v.diags = append(v.diags, at.errorf(rule, format, args...).WithFix("%s", fix))
}

func (v *validator) references() {
	var ids []string
	for _, s := range v.Steps {
		ids = append(ids, s.ID)
	}
	// A terminal route names no step, so it is allowed only where the caller says so.
	check := func(ref *value, want Kind, terminal bool) {
		switch s := v.byID[ref.str()]; {
		case ref == nil, terminal && isTerminal(ref):
		case s == nil && isTerminal(ref):
			v.report("XREF-1", ref, "name a step of that kind",
				"%.64q is a terminal route, and must be a step of kind %s", ref.text, want)
		case s == nil:
			v.report("INV-1", ref, spell.Hint(ref.text, ids[:min(len(ids), 1000)]), "there is no step %.64q", ref.text)
		case want != "" && s.Kind != want:
			v.report("XREF-1", ref, "name a step of that kind",
				"%q is of kind %s, and must be of kind %s", s.ID, s.Kind, want)
		}
	}
	for _, s := range v.Steps {
		for _, dep := range s.doc.get("deps").list() {
			check(dep, "", true)
		}
	}
	for _, g := range v.gates {
		check(g.doc.get("stepId"), KindGate, false)
		check(g.doc.get("failRoute"), KindAgent, true)
	}
	for _, f := range v.fanouts {
		check(f.doc.get("stage"), KindFanout, false)
		for _, member := range f.doc.get("chain").list() {
			check(member, KindAgent, false)
		}
	}
	for _, j := range v.joins {
		check(j.get("stage"), KindJoin, false)
		check(j.get("forStage"), KindFanout, false)
	}
}

func (v *validator) cycles() {
	var stack []string
	onStack := map[*Step]int{}
	done := map[*Step]bool{}
	var visit func(*Step)
	visit = func(s *Step) {
		stack = append(stack, s.ID)
		onStack[s] = len(stack)
		for _, ref := range s.doc.get("deps").list() {
			switch dep := v.byID[ref.text]; {
			case dep == nil || done[dep]:
			case onStack[dep] > 0:
				cycle := stack[onStack[dep]-1:]
				if len(cycle) > 8 {
					cycle = slices.Concat(cycle[:4], []string{"..."}, cycle[len(cycle)-3:])
				}
				v.report("INV-1", ref, "remove one of these deps", "the deps form a cycle: %s -> %s",
					strings.Join(cycle, " -> "), dep.ID)
			default:
				visit(dep)
			}
		}
		stack = stack[:len(stack)-1]
		done[s] = true
	}
	for _, s := range v.Steps {
		if !done[s] {
			visit(s)
		}
	}
}

// position is when a step runs: a member or join, with its fanout.
func (v *validator) position(s *Step) int { return cmp.Or(v.region[s], s).index }

func (v *validator) order(s *Step) {
	for _, ref := range s.doc.get("deps").list() {
		switch dep := v.byID[ref.text]; {
		case dep == nil:
		case v.position(dep) > v.position(s):
			v.report("ORDER-1", ref, "steps run in the order of the array; move one",
				"%q depends on %q, which runs later", s.ID, dep.ID)
		case v.member[dep] && v.region[dep] != v.region[s]:
			v.report("ORDER-1", ref, "depend on the region's join",
				"%q depends on the member %q from outside its region", s.ID, dep.ID)
		}
		if dep := v.byID[ref.text]; v.member[s] && v.member[dep] {
			v.report("MEMBER-1", ref, "remove it; the chain orders its members",
				"the member %q depends on the member %q", s.ID, dep.ID)
		}
	}
}

func (v *validator) fieldsOfKind(s *Step) {
	for _, field := range s.doc.elems {
		var kinds []Kind
		switch field.key.text {
		case "prompt", "artifacts", "tools", "model", "deliverable", "idempotent",
			"retry", "cacheable", "cache", "dispatch":
			kinds = []Kind{KindAgent, KindGate}
		case "checkpoint":
			kinds = []Kind{KindAgent}
		case "concurrency":
			kinds = []Kind{KindFanout}
		case "pauseState":
			kinds = []Kind{KindPause}
		}
		if kinds != nil && !slices.Contains(kinds, s.Kind) {
			v.diags = append(v.diags,
				field.keyErrorf("KIND-1", "a step of kind %s cannot have this field", s.Kind).WithFix("remove it"))
		}
	}
}

// consistency checks that a step's fields do not contradict each other.
func (v *validator) consistency(s *Step) {
	idempotent := s.doc.get("idempotent").isTrue()
	if attempts := s.doc.get("retry").get("maxAttempts"); attempts.number() > 1 && !idempotent {
		v.report("INV-4", attempts, `add "idempotent": true if it is safe to run twice`,
			"%q is retried, but is not idempotent", s.ID)
	}
	if cacheable := s.doc.get("cacheable"); cacheable.isTrue() && (!idempotent || s.DeliversFiles || len(s.Writes) > 0) {
		v.report("INV-6", cacheable, "remove it, as it has no effect on a run",
			"a cacheable step must be idempotent, return a value and write nothing")
	}
	deliverable := s.doc.get("deliverable")
	if s.DeliversFiles && len(s.Writes) == 0 {
		v.report("DELIV-1", deliverable, "list them in artifacts.writes", "%q delivers files, but names none", s.ID)
	}
	const later = "write in a step that follows the join"
	if v.member[s] && len(s.Writes) > 0 {
		v.report("MEMBER-1", s.doc.get("artifacts").get("writes"), later, "the member %q cannot write", s.ID)
	}
	if v.member[s] && s.DeliversFiles {
		v.report("MEMBER-1", deliverable, later, "the member %q cannot deliver a file", s.ID)
	}
}

func (v *validator) uniqueRows() {
	for _, column := range [][2]string{
		{"gates", "stepId"}, {"fanouts", "stage"}, {"joins", "stage"}, {"joins", "forStage"}, {"pauses", "state"},
	} {
		seen := map[string]bool{}
		for _, row := range v.doc.get(column[0]).list() {
			cell := row.get(column[1])
			if seen[cell.text] {
				v.report("DUP-1", cell, "keep one row", "an earlier row has the %s %.64q too", column[1], cell.text)
			}
			seen[cell.text] = true
		}
	}
}

// rows indexes a side table by one of its keys.
func (p *Plan) rows(table, key string) map[string]*value {
	rows := map[string]*value{}
	for _, row := range p.doc.get(table).list() {
		rows[row.get(key).text] = row
	}
	return rows
}

func (v *validator) fanoutRows() {
	chained := map[string]bool{}
	for _, f := range v.fanouts {
		row := f.doc
		opener := v.step(f.doc.get("stage"))
		switch chain := row.get("chain"); {
		case len(chain.list()) == 0:
			v.report("MEMBER-2", cmp.Or(chain, row), "list in `chain` the agent steps that run for each item",
				"the chain is empty")
		case len(chain.elems) > 1 && opener != nil && opener.doc.get("concurrency").str() != "pipeline":
			v.report("MEMBER-2", chain, `give the fanout step "concurrency": "pipeline"`,
				"a barrier's chain must have exactly one step")
		}
		for _, member := range row.get("chain").list() {
			if chained[member.text] {
				v.report("MEMBER-2", member, "give each position a step of its own",
					"%.64q already holds a position in a chain", member.text)
			}
			chained[member.text] = true
		}
		if f.Parallel < 1 {
			v.report("INV-2", row.get("maxFanout"), "say how many items may be in flight", "must be at least 1")
		}
		if f.Declared == 0 {
			v.report("INV-2", row.get("registry"), "list the items", "must not be empty")
		}
		if overflow := row.get("overflow"); overflow.str() == "truncate" && strings.TrimSpace(f.Reason) == "" {
			v.report("INV-2b", overflow, "say in `truncateReason` why items may be dropped", "truncating needs a reason")
		}
	}
}

func (v *validator) joinRows() {
	fanouts := v.rows("fanouts", "stage")
	joinOf := v.rows("joins", "forStage")
	joins := v.rows("joins", "stage")
	for _, s := range v.Steps {
		if s.Kind == KindFanout && fanouts[s.ID] == nil {
			v.report("INV-2", s.doc, "add a row with its stage, registry, maxFanout and chain",
				"the fanout %q has no row in `fanouts`", s.ID)
		}
		if s.Kind == KindFanout && joinOf[s.ID] == nil {
			v.report("INV-3", s.doc, "add a join step, and a row in `joins` for it", "the fanout %q has no join", s.ID)
		}
		if s.Kind == KindJoin && joins[s.ID] == nil {
			v.report("UNCONSUMED-1", s.doc, "add a row with its stage, forStage and joinPolicy",
				"the join %q has no row in `joins`", s.ID)
		}
	}
	for _, j := range v.joins {
		if policy := j.get("joinPolicy"); joinFor(policy.text) == "" {
			v.report("INV-3", policy, "choose from all-declared, all-activated, any, quorum:N",
				"%.64q is not a join policy", policy.text)
		}
	}
	for _, f := range v.fanouts {
		policy := joinOf[f.doc.get("stage").text].get("joinPolicy")
		if need, ok := strings.CutPrefix(joinFor(policy.str()), "quorum:"); ok && len(f.Items) > 0 {
			if n, _ := strconv.Atoi(need); n > len(f.Items) { // one that overflows is the largest int
				v.report("INV-3", policy, "lower the quorum",
					"the quorum can never be met: it exceeds the number of items that run, %d", len(f.Items))
			}
		}
	}
}

// joinFor returns the plan language's name for a policy, or "" if it is none.
func joinFor(policy string) string {
	switch need, isQuorum := strings.CutPrefix(policy, "quorum:"); {
	case policy == "all-declared", policy == "all-activated":
		return "all"
	case policy == "any", isQuorum && madeOf(need, digits) && need[0] != '0':
		return policy
	}
	return ""
}

func (v *validator) gateRows() {
	for _, g := range v.gates {
		redos := g.doc.get("maxRedos")
		route := g.doc.get("failRoute")
		if !isWhole(redos) || redos.number() < 0 {
			v.report("GATE-1", redos, "say how often the work may be done again", "must be a whole number from 0")
		}
		if redos.number() > 0 && (route == nil || isTerminal(route)) {
			v.report("GATE-1", redos, "name in `failRoute` the agent step to run again", "redos need a route to a step")
		}
		switch gate := v.step(g.doc.get("stepId")); {
		case g.Route == nil:
		case v.member[g.Route]:
			v.report("GATE-1", route, "name a top-level agent step", "the route %q is a member of a fanout", g.Route.ID)
		case gate != nil && g.Route.index >= gate.index:
			v.report("GATE-1", route, "name an earlier agent step", "the route %q does not precede the gate", g.Route.ID)
		}
	}
}

func (s *Step) pauseState() string { return cmp.Or(s.doc.get("pauseState").str(), s.ID) }

func (v *validator) pauseRows() {
	states := map[string]bool{}
	for _, s := range v.Steps {
		if s.Kind == KindPause {
			states[s.pauseState()] = true
		}
	}
	for _, p := range v.pauses {
		if p.ResumeArg == "" {
			v.report("INV-5", p.doc.get("resumeArg"), "name the --arg that passes the pause", "must not be empty")
		}
		if !states[p.State] {
			v.report("INV-5", p.doc.get("state"), "add a pause step with that `pauseState`",
				"no pause step has the state %.64q", p.State)
		}
	}
}

// unsupported refuses the settings that the format defines but no runner implements.
func (v *validator) unsupported() {
	refuse := func(rule string, at *value, when bool) {
		if at != nil && when {
			v.report(rule, at, "remove it", "the format defines this setting, but it is not implemented")
		}
	}
	for _, s := range v.Steps {
		cache := s.doc.get("cache").get("enabled")
		dispatch := s.doc.get("dispatch")
		refuse("ENACT-CACHE", cache, cache.isTrue())
		refuse("ENACT-DISPATCH", dispatch, dispatch.str() != "inline")
		refuse("ENACT-CKPT-OPT", s.doc.get("checkpoint"), true)
		for _, key := range []string{"initialDelayMs", "backoffMultiplier", "maxDelayMs", "jitter"} {
			refuse("ENACT-RETRY-TIMING", s.doc.get("retry").get(key), true)
		}
	}
	for _, key := range []string{"usageAdaptive", "challengePanel", "codexDispatch"} {
		on := v.doc.get("subsystems").get(key)
		refuse("ENACT-SUBSYS", on, on.isTrue())
	}
	refuse("ENACT-CKPT-OPT", v.doc.get("checkpointing").get("schemaVersion"), true)
	for _, f := range v.fanouts {
		required := f.doc.get("reasonRequired")
		refuse("ENACT-FANOUT", required, required.isTrue())
	}
	for _, j := range v.joins {
		refuse("ENACT-JOIN", j.get("branchSchema"), true)
		refuse("ENACT-JOIN", j.get("onInvalid"), j.get("onInvalid").str() != "named-failure")
	}
}
