package engine

// The `stdout` of a sensitive command is a reference, like that of a secret input, and
// only the host that ran the command has the secret. So an order that uses the reference
// also carries the command, which a resumed run or another worker runs again. The
// reference stays the same, and so no finished stage is repeated.

import (
	"fmt"
	"slices"

	"dzplan/compiler/ir"
	"dzplan/runtime/internal/effect"
)

// secretName is unique in the run, and is no input's name.
func (c *command) secretName() string { return fmt.Sprint("output ", c.task.instance().StartSeq) }

// findSecretSources notes the sensitive commands whose output the command uses.
func (c *command) findSecretSources() {
	t := c.task
	e := t.engine
	given := effect.Command{Env: c.args.Env, Stdin: c.args.Stdin}
	for _, source := range e.sensitive {
		if source.task.ended != nil && source.task.underWay() && given.UsesSecret(e.history.Opened.Salt, source.secretName()) {
			t.secretSources = append(t.secretSources, source)
			if !t.cleansUp() { // a `finally` runs after the services have stopped
				t.addServices(source.task.uses) // it may run again with this task
			}
		}
	}
	if c.sensitive {
		e.sensitive = append(e.sensitive, c)
	}
}

func (c *command) addSecrets(program *effect.Command) {
	if c.sensitive {
		program.Secret = c.secretName()
	}
	for _, source := range c.task.secretSources {
		again := effect.SecretSource{
			Stage: source.task.addr, InProject: source.task.frame.workspace.addr == "", Command: source.program(),
			Sandbox: source.task.sandbox(),
		}
		if c.task.cleansUp() {
			again.Services, again.Blocker = source.servicesForHost()
		}
		program.Sources = append(program.Sources, again)
	}
}

// servicesForHost returns the command's services for the host to start by itself,
// or else one that only the engine may start, since it has paths to claim or rules to check.
func (c *command) servicesForHost() (services []effect.UsedService, blocker ir.Address) {
	for _, s := range c.task.uses {
		if len(s.claim.writes) > 0 || len(s.task.guardedBy()) > 0 {
			return nil, s.task.addr
		}
		services = append(services, s.inOrder())
	}
	return services, ""
}

// rulesOfSecretSources returns the `every` rules of the sensitive commands that may
// run again with the task. They must hold before it, as they did before those.
func (t *task) rulesOfSecretSources() []*rule {
	var rules []*rule
	for _, source := range t.secretSources {
		rules = append(rules, source.task.rulesOfSecretSources()...)
		rules = append(rules, slices.DeleteFunc(slices.Clone(source.task.frame.rules), func(r *rule) bool {
			return r.Form != ir.FormAfter || !r.selects(r.Subject, source.task)
		})...)
	}
	return rules
}
