// Package getcmd implements the get command, which fetches the git sources of a
// project's plans and pins them. The compiler finds the sources: it asks for each
// one as it meets it, in the project's files or in those just fetched.
package getcmd

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"dzplan/cmd/internal/cli"
	"dzplan/compiler"
	"dzplan/internal/atomicfile"
	"dzplan/internal/modules"
	"dzplan/internal/safetext"
	"dzplan/internal/userfile"
	"dzplan/lang/diag"
)

const projectFile = "dzplan.hcl"

// maxModules ends a chain of repositories that each name another.
const maxModules = 1000

// A getter is one get command.
type getter struct {
	cli.Streams
	root                  string
	update, locked, prune bool

	lock     modules.Lock
	asked    map[modules.Module]error // the outcome for each module that a file names
	failures []error
}

// New returns the get command.
func New() *cobra.Command {
	var g getter
	cmd := &cobra.Command{
		Use:   "get [PLAN...]",
		Short: "Fetch the git sources that plans name, and pin them in dzplan.lock",
		Long: `Get fetches each git::URL//PATH?ref=REF that the project's plans and dzplan.hcl
name, and those that the fetched files name in turn. It uses your git, with your
credentials. No other command fetches a source.

A source that dzplan.lock pins stays at its commit, and a tag that has moved is an
error. Commit dzplan.lock; the files are in .dzplan/modules, which git ignores.`,
		Example: `  dzplan get
  dzplan get --update fix.plan.hcl   # pin what this plan's tags and branches name now
  dzplan get --locked                # in CI: fail if a source is not pinned`,
		RunE: g.run,
	}
	cli.ProjectFlag(cmd, &g.root)
	cmd.Flags().BoolVar(&g.update, "update", false, "pin the commits that the tags and branches name now")
	cmd.Flags().BoolVar(&g.locked, "locked", false, "fetch only what is pinned, and never change dzplan.lock")
	cmd.Flags().BoolVar(&g.prune, "prune", false, "remove the pins and files that no plan of the project uses")
	return cmd
}

func (g *getter) run(cmd *cobra.Command, plans []string) (err error) {
	switch {
	case g.locked && (g.update || g.prune):
		return cli.Usagef("--locked cannot be used with --update or --prune, which change %s", modules.LockFile)
	case g.prune && len(plans) > 0:
		return cli.Usagef("--prune looks at all the project's plans; name none")
	}
	for _, plan := range plans {
		if err := cli.CheckPlanPath(plan); err != nil {
			return err
		}
	}
	g.Streams = cli.StreamsOf(cmd)
	g.root, err = cli.ProjectRoot(g.root)
	if err != nil {
		return err
	}
	before, err := readLock(g.root)
	if err != nil {
		return err
	}
	g.lock = maps.Clone(before)
	g.asked = map[modules.Module]error{}

	ctx, stop := cli.UntilSignal(cmd.Context())
	defer stop()
	diags := g.compileAll(ctx, plans)
	switch {
	case ctx.Err() != nil:
		return cli.Exit(cli.InterruptedExit(ctx))
	case len(g.failures) > 0:
		return fmt.Errorf("%w\n%s was not changed", errors.Join(g.failures...), modules.LockFile)
	}
	if g.prune && diags == nil {
		if err := g.removeUnused(); err != nil {
			return err
		}
	}
	if !maps.Equal(before, g.lock) {
		if err := writeLock(g.root, g.lock); err != nil {
			return err
		}
	}
	if diags != nil {
		cli.PrintDiagnostics(g.Err, diags)
		return errors.New("some files have errors, so their sources may not all have been fetched")
	}
	if len(g.asked) == 0 {
		fmt.Fprintln(g.Err, "no file names a git source")
	}
	return nil
}

// compileAll compiles the plans, or else all the project's plans and project files, and returns their errors.
func (g *getter) compileAll(ctx context.Context, plans []string) (errs diag.List) {
	options := compiler.Options{Project: g.root, Fetch: func(source string) (string, error) { return g.fetch(ctx, source) }}
	seen := map[diag.Range]bool{}
	keep := func(diags diag.List) {
		for _, d := range diags {
			if d.Severity == diag.Error && !seen[d.Range] {
				seen[d.Range] = true
				errs = append(errs, d)
			}
		}
	}
	_, diags := compiler.Project(options)
	keep(diags)
	if len(plans) == 0 {
		plans = cli.ProjectPlans(g.root)
		for _, file := range cli.ProjectFiles(g.root, func(name string) bool { return filepath.Base(name) == projectFile }) {
			nested := options
			nested.Dir = filepath.Dir(file)
			_, diags := compiler.Project(nested)
			keep(fromWorkingDirectory(nested.Dir, diags))
		}
	}
	for _, plan := range plans {
		_, diags := compiler.Compile(shortPath(plan), options)
		keep(diags)
	}
	return errs.Sorted()
}

// fromWorkingDirectory renames the files of diagnostics that start from dir.
func fromWorkingDirectory(dir string, diags diag.List) diag.List {
	for i := range diags {
		d := &diags[i]
		d.Range.File = shortPath(filepath.Join(dir, d.Range.File))
		for j := range d.Related {
			d.Related[j].Range.File = shortPath(filepath.Join(dir, d.Related[j].Range.File))
		}
	}
	return diags
}

func shortPath(path string) string {
	here, _ := cli.RealPath(".") // without it, Rel leaves an absolute path alone
	if relative, err := filepath.Rel(here, path); err == nil {
		return relative
	}
	return path
}

// fetch returns the directory of a source's module, which it gets the first time.
func (g *getter) fetch(ctx context.Context, source string) (string, error) {
	parsed, err := modules.ParseSource(source)
	if err != nil {
		return "", err
	}
	m := parsed.Module
	err, asked := g.asked[m]
	if !asked {
		err = fmt.Errorf("the project names more than the limit of %d git sources", maxModules)
		if len(g.asked) < maxModules {
			err = g.get(ctx, m)
		}
		g.asked[m] = err
		if err != nil {
			g.failures = append(g.failures, fmt.Errorf("%s: %s", m, safetext.Block(err.Error())))
		}
	}
	if err != nil {
		return "", err
	}
	return g.lock[m].Dir(g.root), nil
}

func (g *getter) removeUnused() error {
	used := map[string]bool{}
	for _, pin := range g.lock.Pins() {
		if _, asked := g.asked[pin.Module]; asked {
			used[filepath.Base(pin.Dir(g.root))] = true
			continue
		}
		delete(g.lock, pin.Module)
		fmt.Fprintf(g.Out, "%s: removed\n", pin.Module)
	}
	entries, err := os.ReadDir(modules.CacheDir(g.root))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if !used[entry.Name()] {
			err = errors.Join(err, os.RemoveAll(filepath.Join(modules.CacheDir(g.root), entry.Name())))
		}
	}
	return err
}

func readLock(root string) (modules.Lock, error) {
	path := filepath.Join(root, modules.LockFile)
	data, err := userfile.Read(path)
	lock := modules.Lock{}
	if err == nil {
		lock, err = modules.ParseLock(data)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot read %s: %w\nRestore it from version control, or remove it to pin every source again",
			shortPath(path), err)
	}
	return lock, nil
}

func writeLock(root string, lock modules.Lock) error {
	data, err := lock.Encode()
	if err != nil {
		return err
	}
	return atomicfile.Create(filepath.Join(root, modules.LockFile), func(f *os.File) error {
		_, err := f.Write(data)
		return errors.Join(err, f.Chmod(0o644))
	})
}
