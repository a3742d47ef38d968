package tree

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"dzplan/runtime/internal/proc"
)

// A setting is one value of git's configuration.
type setting struct{ name, value string }

// config returns the settings whose names match a pattern, in the order read.
func (g git) config(ctx context.Context, pattern string) ([]setting, error) {
	out, _, err := g.ask(ctx, "config", "-z", "--get-regexp", pattern)
	var all []setting
	for _, record := range records(out) {
		name, value, hasValue := strings.Cut(record, "\n")
		if !hasValue {
			value = "true"
		}
		all = append(all, setting{name, value})
	}
	return all, err
}

// enabled returns a boolean setting. A bad value is for the command that uses it to report.
func (g git) enabled(ctx context.Context, name string, byDefault bool) bool {
	value, set, _ := g.ask(ctx, "config", "--type=bool", name)
	return value == "true" || !set && byDefault
}

// withTransportOf adds the settings by which another repository reaches a remote,
// such as a key for one directory of projects, or the token that CI leaves in a
// checkout. They go in the environment, where other users cannot read them.
func (g git) withTransportOf(ctx context.Context, other git) (git, error) {
	const transport = `^(http|credential|url|ssh)\.|^core\.(sshcommand|askpass|gitproxy)$`
	theirs, err := other.config(ctx, transport)
	if err != nil || len(theirs) == 0 {
		return g, err
	}
	ours, err := g.config(ctx, transport)
	n, _ := strconv.Atoi(proc.Getenv(g.env, "GIT_CONFIG_COUNT")) // unset is none
	for _, s := range theirs {
		if i := slices.Index(ours, s); i >= 0 { // or a header would be sent twice
			ours = slices.Delete(ours, i, i+1)
			continue
		}
		g = g.with(fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", n, s.name), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", n, s.value), fmt.Sprint("GIT_CONFIG_COUNT=", n+1))
		n++
	}
	return g, err
}
