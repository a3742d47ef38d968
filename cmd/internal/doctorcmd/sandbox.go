package doctorcmd

import (
	"context"
	"errors"
	"strings"

	"dzplan/cmd/internal/humanize"
	"dzplan/compiler/ir"
	"dzplan/runtime/run"
)

func (d *doctor) checkSandbox(ctx context.Context, project *ir.Program) *check {
	c := &check{Name: "sandbox", Level: levelOK}
	ctx, cancel := d.withTimeout(ctx, versionTimeout)
	defer cancel()
	failure, unavailable := errors.AsType[*run.Failure](d.host.CheckSandbox(ctx))
	switch {
	case unavailable:
		var remedy string
		c.Found, remedy, _ = strings.Cut(failure.Detail, "; ")
		c.Found = strings.TrimPrefix(c.Found, "the sandbox ")
		severity := levelAbsent
		if project.Sandbox != nil {
			severity = levelError
		}
		c.add(severity, c.Found, remedy)
	case project.Sandbox == nil:
		c.Found = "can start, and confines only the plans that ask for it and runs with --sandbox"
	default:
		alone := &ir.Program{Plan: &ir.Plan{}, Sandbox: project.Sandbox}
		grants := humanize.Grants(alone.SandboxOf([]*ir.Stage{{Sandbox: project.Sandbox}}, false))
		c.Found = "confines the agents, reviews, checks and services of every plan" + grants
	}
	return c
}
