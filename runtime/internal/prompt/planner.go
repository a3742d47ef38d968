package prompt

import (
	"fmt"
	"strings"

	"dzplan/internal/limits"
	"dzplan/internal/values"
	"dzplan/runtime/run"
	"dzplan/stdlib/guide"
)

// planner tells an agent with `output = plan` the language and what its plan may do.
func (b *builder) planner(allowed run.PlanLimits) {
	b.paragraph("Do not do the work yourself. Reply with a plan for it in the language below, and with nothing else: " +
		"the HCL text of one file. The agents of your plan see only the prompts that you write for them.")
	b.paragraph(guide.Generated())

	var routes, commands []string
	for _, route := range allowed.Routes {
		routes = append(routes, fmt.Sprintf("%q (family %s)", route, route.Family))
	}
	for _, command := range allowed.Commands {
		commands = append(commands, values.QuoteList(command))
	}
	b.paragraph("## The limits of your plan")
	b.paragraph("It is checked before any of it runs, and refused if it goes outside these limits.")
	b.limit("Every agent and review needs a `model`, from these routes", strings.Join(routes, ", "))
	b.limit("Every `writes` and `path` must be within these globs", globs(allowed.Writes))
	b.limit("Every `command` must be exactly one of these", strings.Join(commands, ", "))
	fmt.Fprintf(b, "- Its worst case must be at most %d model calls.\n", allowed.Calls)
	if len(allowed.Invariants) > 0 {
		b.limit("It must keep these invariants and avoid the names in them; none of its stages counts as what one requires",
			"`"+strings.Join(allowed.Invariants, "`, `")+"`")
	}
	fmt.Fprintf(b, "- It has at most %d KiB and %d stages, and runs at most %d, counting rounds and items.\n",
		limits.GeneratedSize>>10, limits.GeneratedStages, limits.GeneratedRuns)
	b.WriteString("- `writes`, `path` and `command` cannot depend on a stage's result or the round. " +
		"`max` and `max_items` are plain numbers, and outputs are strings.\n" +
		"- No fanout is inside a fanout, and no `for` inside a `for`.\n")
}

func (b *builder) limit(rule, list string) {
	if list == "" {
		list = "there are none, so do without"
	}
	fmt.Fprintf(b, "- %s: %s.\n", rule, list)
}
