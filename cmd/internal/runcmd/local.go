package runcmd

import (
	"context"

	"github.com/spf13/cobra"

	"dzplan/admit"
	"dzplan/compiler/ir"
	"dzplan/runtime/backend"
	"dzplan/runtime/local"
	"dzplan/runtime/run"
)

// Local is the [Connect] for runs on this machine.
func Local(_ *cobra.Command, root string) (Host, error) {
	return localHost{local.New(root, local.Options{Admit: admit.Plan}), root}, nil
}

type localHost struct {
	*local.Host
	root string
}

func (h localHost) Inspect(_ context.Context, id string) (*run.View, error) {
	return h.Host.Inspect(id)
}

func (h localHost) Backends(_ context.Context, p *ir.Program) (map[string]backend.Status, error) {
	return h.Host.Backends(p), nil
}

func (h localHost) Locate(id string) (statePath string, flags []string) {
	return h.Journal(id), []string{"--project", h.root}
}
