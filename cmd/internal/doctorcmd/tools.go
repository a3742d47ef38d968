package doctorcmd

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"dzplan/cmd/internal/cli"
	"dzplan/cmd/internal/humanize"
	"dzplan/lang/diag"
)

// oldestGit is the first that takes settings from GIT_CONFIG_COUNT.
const oldestGit = "2.31"

func checkProject(root string, diagnostics diag.List) *check {
	c := &check{Name: "project", Level: levelOK, Found: root}
	for _, d := range diagnostics {
		if d.Severity == diag.Error {
			c.add(levelError, d.String(), humanize.Join("; ", d.Fix, "no plan runs until dzplan.hcl is fixed"))
		}
	}
	return c
}

func (d *doctor) checkGit(ctx context.Context, root string) *check {
	c := &check{Name: "git", Level: levelOK}
	version, ok := d.toolVersion(ctx, c, "git", "--version")
	if !ok {
		c.add(levelError, c.Found, "install git (`apt install git`, `brew install git`)")
		return c
	}
	if compareVersions(version, oldestGit) < 0 {
		c.add(levelWarning, "it lacks options that dzplan uses", "install git "+oldestGit+" or later")
	}
	ctx, cancel := d.withTimeout(ctx, versionTimeout)
	defer cancel()
	if err := cli.Git(ctx, root, "rev-parse", "--git-dir").Run(); err != nil {
		c.add(levelWarning,
			"the project is not in a repository that git will read, so `workspace` and `apply` are refused",
			"run `git init` there, or name a repository with --project")
	}
	return c
}

func (d *doctor) checkGraphviz(ctx context.Context) *check {
	const install = "install Graphviz (`apt install graphviz`, `brew install graphviz`)"
	c := &check{Name: "graphviz", Level: levelOK}
	if _, ok := d.toolVersion(ctx, c, "dot", "-V"); !ok {
		c.Found += ", so diagrams cannot be pictures"
		c.add(levelAbsent, c.Found, install)
	} else if _, err := d.runTool(ctx, "digraph{a}", "dot", "-Tsvg"); err != nil {
		c.add(levelWarning, "it cannot draw: "+humanize.FirstLine(err.Error()),
			"run `dot -c` to register its plug-ins, or "+install)
	}
	return c
}

// toolVersion asks a tool for its version, and notes in c what it found.
func (d *doctor) toolVersion(ctx context.Context, c *check, argv ...string) (version string, ok bool) {
	output, err := d.runTool(ctx, "", argv...)
	version = regexp.MustCompile(`\d+(\.\d+)+`).FindString(output)
	switch {
	case errors.Is(err, exec.ErrNotFound):
		c.Found = "not installed"
	case err != nil:
		c.Found = "does not run: " + humanize.FirstLine(err.Error())
	default:
		c.Found = "version " + version
	}
	return version, err == nil
}

func (d *doctor) runTool(ctx context.Context, input string, argv ...string) (string, error) {
	ctx, cancel := d.withTimeout(ctx, versionTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Stdin = strings.NewReader(input)
	cmd.WaitDelay = time.Second
	output, err := cmd.CombinedOutput()
	if err != nil && len(output) > 0 {
		err = fmt.Errorf("%w: %s", err, output)
	}
	return string(output), err
}

// compareVersions orders versions by their numbers, ignoring what follows a dash.
func compareVersions(a, b string) int {
	numbers := func(version string) (parts []int) {
		version, _, _ = strings.Cut(version, "-")
		for part := range strings.SplitSeq(version, ".") {
			n, _ := strconv.Atoi(part) // a part that is not a number counts as 0
			parts = append(parts, n)
		}
		return parts
	}
	return slices.Compare(numbers(a), numbers(b))
}
