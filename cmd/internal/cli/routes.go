package cli

import (
	"slices"

	"dzplan/compiler/ir"
	"dzplan/lint"
	"dzplan/runtime/backend"
)

// LacksBackend reports whether a stage would fail the run because none of its routes
// has an installed backend.
func LacksBackend(d lint.Dispatch, backends map[string]backend.Status) bool {
	installed := func(r ir.Route) bool { return backends[r.Backend].Installed }
	return !d.Never && !d.Tolerated && len(d.Routes) > 0 && !slices.ContainsFunc(d.Routes, installed)
}
