package drivers

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"dzplan/internal/vendors"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/fsutil"
	"dzplan/runtime/internal/proc"
)

// Account returns an opaque name for the account that a backend calls. It is a digest
// of the program or server, the configuration directory and the credentials, so it
// is the same in every project and under any name for the backend.
func Account(driver backend.Driver, s backend.Setup) string {
	b := s.Backend
	parts := []string{b.Protocol, b.URL, apiKey(s)}
	for _, arg := range b.Command {
		// A relative path is another file in another project.
		if path := filepath.Join(blockDir(s), arg); fsutil.TargetExists(path) {
			arg = path
		}
		parts = append(parts, arg)
	}
	if b.ConfigDir != "" {
		parts = append(parts, configDir(s))
	}
	for _, name := range slices.Sorted(maps.Keys(b.Env)) {
		parts = append(parts, name+"="+b.Env[name])
	}
	var own vendorEnv
	switch cli, isCLI := driver.(cliDriver); {
	case isCLI:
		own = cli.variables()
	case b.Protocol == vendors.CustomProtocol:
		parts = append(parts, b.Name)
	case b.URL == "": // one program may serve several vendors
		parts = append(parts, b.Family, b.Model)
	}
	names := append(strings.Fields(own.key+" "+own.tokens+" "+own.configDir+" "+own.settings), b.PassEnv...)
	for _, entry := range slices.Sorted(slices.Values(own.environment(s))) {
		if proc.MatchesName(entry, names) {
			parts = append(parts, entry)
		}
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return fmt.Sprintf("%x", sum[:8])
}
