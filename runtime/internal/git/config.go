package git

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"dzplan/runtime/internal/proc"
)

// A Setting is one value of git's configuration.
type Setting struct{ Name, Value string }

// Config returns the settings whose names match a pattern, in the order read.
func (g Runner) Config(ctx context.Context, pattern string) ([]Setting, error) {
	out, _, err := g.Query(ctx, "config", "-z", "--get-regexp", pattern)
	var all []Setting
	for _, record := range Records(out) {
		name, value, hasValue := strings.Cut(record, "\n")
		if !hasValue {
			value = "true"
		}
		all = append(all, Setting{name, value})
	}
	return all, err
}

// Enabled returns a boolean setting. A bad value is for the command that uses it to report.
func (g Runner) Enabled(ctx context.Context, name string, byDefault bool) bool {
	value, set, _ := g.Query(ctx, "config", "--type=bool", name)
	return value == "true" || !set && byDefault
}

// WithTransportOf adds the settings by which another repository reaches a remote,
// such as a key for one directory of projects, or the token that CI leaves in a
// checkout. They go in the environment, where other users cannot read them.
func (g Runner) WithTransportOf(ctx context.Context, other Runner) (Runner, error) {
	const transport = `^(http|credential|url|ssh)\.|^core\.(sshcommand|askpass|gitproxy)$`
	theirs, err := other.Config(ctx, transport)
	if err != nil || len(theirs) == 0 {
		return g, err
	}
	ours, err := g.Config(ctx, transport)
	n, _ := strconv.Atoi(proc.Getenv(g.env, "GIT_CONFIG_COUNT")) // unset is none
	for _, s := range theirs {
		if i := slices.Index(ours, s); i >= 0 { // or a header would be sent twice
			ours = slices.Delete(ours, i, i+1)
			continue
		}
		g = g.With(fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", n, s.Name), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", n, s.Value),
			fmt.Sprint("GIT_CONFIG_COUNT=", n+1))
		n++
	}
	return g, err
}
