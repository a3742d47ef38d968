package perform

import (
	"path/filepath"

	"dzplan/runtime/internal/effect"
	"dzplan/runtime/run"
)

// maxSecret is well within what a system allows for one environment variable.
const maxSecret = 64 << 10

// A secretBuffer takes the standard output of a sensitive command.
type secretBuffer struct {
	text     []byte
	tooLarge bool
}

func (b *secretBuffer) Write(p []byte) (int, error) {
	b.tooLarge = b.tooLarge || len(b.text)+len(p) > maxSecret
	if !b.tooLarge {
		b.text = append(b.text, p...)
	}
	return len(p), nil
}

func (h *handler) keepSecret(c *effect.Command, printed *secretBuffer) error {
	if printed.tooLarge {
		return run.Failf(run.ValueTooLarge, "the sensitive output of %s is over 64 KiB; print only the secret", c.Argv[0])
	}
	h.secrets.add(c.Secret, effect.SecretIn(string(printed.text)))
	return nil
}

// obtainSecrets runs those of some sensitive commands whose output this process lacks.
func (h *handler) obtainSecrets(sources []effect.SecretSource) error {
	for _, source := range sources {
		if h.secrets.has(source.Command.Secret) {
			continue
		}
		obtain := h.obtainSecret
		if len(source.Services) > 0 {
			obtain = h.obtainWithServices
		}
		if err := obtain(source); err != nil {
			return err
		}
	}
	return nil
}

// obtainWithServices is obtainSecret for a source whose services the order does not have.
func (h *handler) obtainWithServices(source effect.SecretSource) error {
	own := &handler{Performer: h.Performer, Header: h.Header, ctx: h.ctx}
	order := effect.Order{Header: effect.Header{Services: source.Services}, Effect: source.Command}
	_, err := own.withServices(order, func(filled effect.Effect) (effect.Result, error) {
		source.Command, _ = filled.(*effect.Command) // a copy has the same type
		return nil, own.obtainSecret(source)
	})
	return err
}

func (h *handler) obtainSecret(source effect.SecretSource) error {
	if source.Blocker != "" {
		return run.Failf(run.ServiceFailed, "it needs the sensitive output of %s, which cannot run again: "+
			"service %s has stopped, and one with `writes` or an invariant does not start for a `finally`", source.Stage, source.Blocker)
	}
	if err := h.obtainSecrets(source.Command.Sources); err != nil {
		return err
	}
	h.secrets.obtaining.Lock()
	defer h.secrets.obtaining.Unlock()
	c := source.Command
	if h.secrets.has(c.Secret) {
		return nil
	}
	again := &handler{Performer: h.Performer, Header: h.Header, ctx: h.ctx, servicePorts: h.servicePorts}
	again.Stage = source.Stage
	again.Sandbox = source.Sandbox
	if source.InProject {
		again.Workspace = ""
	}
	workspace, err := h.trees.Dir(again.Workspace)
	if err != nil {
		return err
	}
	if err := confineDir(workspace, c.Dir); err != nil {
		return err
	}
	exit, err := again.execute(h.ctx, c, filepath.Join(workspace, c.Dir))
	if err != nil || exit.Code == 0 {
		return err
	}
	return run.Failf(run.CommandFailed, "it needs the sensitive output of %s, but %s exited with %d when it ran again",
		source.Stage, c.Argv[0], exit.Code)
}
