// Package initcmd is `dzplan init`: it finds the project's test command and the
// installed backends, and writes a first plan from a template.
package initcmd

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"dzplan/cmd/internal/cli"
	"dzplan/compiler"
	"dzplan/compiler/ir"
	"dzplan/internal/safetext"
	"dzplan/internal/spell"
	"dzplan/internal/vendors"
	"dzplan/runtime/local"
	"dzplan/stdlib"
)

const debtFlag = "allow-same-family-qe"

type command struct {
	test      string
	cue, debt bool
}

// New returns the command.
func New() *cobra.Command {
	var c command
	var names []string
	var list strings.Builder
	for _, t := range templates() {
		names = append(names, t.name)
		fmt.Fprintf(&list, "\n  %-7s %s", t.name, t.summary)
	}
	known := slices.Concat(names, stdlib.PlanSources())
	cmd := &cobra.Command{
		Use:   "init [TEMPLATE]",
		Short: "Write a first plan, its tests and its scripted replies",
		Long: `Write a plan, its tests and replies for --mock into the working directory.
If any of those files exists, nothing is written.

Templates (the first is the default):` + list.String() + `

The name of a library plan, such as std/converge, copies that plan and its tests.`,
		Example: `  dzplan init
  dzplan init race --cue --test "make check"
  dzplan init std/feature-adr`,
		Args:      cli.Arguments("[TEMPLATE]"),
		ValidArgs: known,
		RunE: func(cmd *cobra.Command, args []string) error {
			name := cmp.Or(append(args, names[0])...)
			if i := slices.Index(names, name); i >= 0 {
				return c.run(cmd, templates()[i])
			}
			if source, planFile, found := libraryPlan(name); found {
				return copyLibraryPlan(cmd, source, planFile)
			}
			return cli.Usagef("there is no template %q; %s", name, spell.Hint(name, known))
		},
	}
	cmd.Flags().BoolVar(&c.cue, "cue", false, "write the plan in CUE")
	cmd.Flags().StringVar(&c.test, "test", "", "the `COMMAND` that tests the project, in place of the one found")
	cmd.Flags().BoolVar(&c.debt, debtFlag, false,
		"for one vendor: let the author's family review when no other can, and record a debt")
	return cmd
}

func (c *command) run(cmd *cobra.Command, t template) error {
	root, err := cli.ProjectRoot("")
	if err != nil {
		return err
	}
	v := values{Tests: findTests(os.DirFS(root)), Debt: c.debt}
	if cmd.Flags().Changed("test") {
		v.Tests.Fallback = false
		v.Tests.Argv, err = parseCommand(c.test)
		if err != nil {
			return cli.Usagef("--test: %w", err)
		}
	}
	if err := checkFilesAbsent(t.name); err != nil {
		return err
	}
	streams := cli.StreamsOf(cmd)
	installed := installedVendors()
	if len(installed) == 1 {
		v.Only = installed[0]
		if !cmd.Flags().Changed(debtFlag) && streams.Interactive() {
			v.Debt = offerDebt(streams, v.Only)
		}
	}
	v.Sandbox = local.New(root, local.Options{}).CheckSandbox(cmd.Context()) == nil
	files, err := t.render(v, c.cue)
	if err != nil {
		return err
	}
	if err := create(files); err != nil {
		return err
	}
	_, err = os.Stat(filepath.Join(root, ".git"))
	fmt.Fprint(streams.Out, safetext.Block(t.nextSteps(files, v, len(installed), err == nil)))
	return nil
}

// installedVendors returns a backend of each family that the project can reach.
func installedVendors() (found []*ir.Backend) {
	project, _ := compiler.Project(compiler.Options{}) // lint will report any error in dzplan.hcl
	for _, b := range project.Backends {
		if b.Range.File == "" { // a declared backend is assumed to be installed
			if _, err := exec.LookPath(b.Command[0]); err != nil {
				continue
			}
		}
		if !slices.ContainsFunc(found, func(other *ir.Backend) bool { return other.Family == b.Family }) {
			found = append(found, b)
		}
	}
	return found
}

func offerDebt(s cli.Streams, only *ir.Backend) bool {
	fmt.Fprintf(s.Err, `Only %s is installed, and a review needs a model of another family. In debt mode
it reviews its own work in a fresh conversation, and dzplan records that a review is owed.
`, safetext.Line(only.Name))
	lines := bufio.NewScanner(s.In)
	for {
		fmt.Fprint(s.Err, "Use debt mode? [Y/n] ")
		if !lines.Scan() {
			fmt.Fprintln(s.Err)
			return false
		}
		switch strings.ToLower(strings.TrimSpace(lines.Text())) {
		case "", "y", "yes":
			return true
		case "n", "no":
			return false
		}
	}
}

// checkFilesAbsent fails if one of a plan's files exists. A plan of the same
// name in another syntax counts too, since the test file could then refer to either.
func checkFilesAbsent(name string) error {
	var taken []string
	for _, suffix := range []string{".plan.hcl", ".plan.cue", ".plan.json", ".test.hcl", ".mock.hcl"} {
		if _, err := os.Lstat(name + suffix); err == nil {
			taken = append(taken, name+suffix)
		}
	}
	if taken != nil {
		return cli.Usagef("nothing was written, since this directory already has %s; use another directory or template",
			strings.Join(taken, ", "))
	}
	return nil
}

// create makes all of the files or none.
func create(files []file) error {
	var made []string
	for _, f := range files {
		out, err := os.OpenFile(f.name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if err == nil {
			made = append(made, f.name)
			_, err = out.Write(f.text)
			err = errors.Join(err, out.Close())
		}
		if err != nil {
			for _, name := range made {
				err = errors.Join(err, os.Remove(name))
			}
			return fmt.Errorf("nothing was written: %w", err)
		}
	}
	return nil
}

func (t template) nextSteps(files []file, v values, installed int, inGit bool) string {
	var b strings.Builder
	plan := files[0].name
	test := strings.Join(v.Tests.Argv, " ")
	fmt.Fprintf(&b, "Wrote %s, %s and %s.\n", plan, files[1].name, files[2].name)
	if v.Tests.Fallback {
		fmt.Fprintf(&b, "No test command was found, so `%s` stands in for one. Put yours in %s.\n", test, plan)
	} else {
		fmt.Fprintf(&b, "The plan tests the project with `%s`.\n", test)
	}
	if v.Sandbox {
		b.WriteString("Its agents and tests run in a sandbox. List the hosts that they need in its sandbox block.\n")
	} else {
		b.WriteString("No sandbox can start here, so its agents are not confined. `dzplan doctor` says why.\n")
	}
	if !inGit {
		b.WriteString("This is not a git repository. Before you run the plan, run `git init` and commit.\n")
	}
	switch {
	case v.Debt:
		b.WriteString("Debt mode is on: `dzplan debt list` shows the reviews that another vendor still owes.\n")
	case installed == 0:
		names := vendors.BackendNames()
		last := len(names) - 1
		fmt.Fprintf(&b, "No agent CLI is installed. Only the last step below needs them: two of %s and %s.\n",
			strings.Join(names[:last], ", "), names[last])
	case installed == 1:
		fmt.Fprintf(&b, "Only %s is installed, and a review needs another vendor. For debt mode, run with --%s,\n"+
			"or set same_family to \"debt\" in the plan.\n", v.Only.Name, debtFlag)
	}
	fmt.Fprintf(&b, `
Check it, and run its tests:
  dzplan lint %[1]s
  dzplan test %[2]s
Try it with scripted replies%[5]s:
  dzplan run %[1]s%[4]s --mock %[3]s
Run it on real models:
  dzplan run %[1]s%[6]s
`, plan, files[1].name, files[2].name, t.tryArgs, t.tryEffect, t.realArgs)
	return b.String()
}
