// Package skillcmd implements `dzplan skill install`, and holds the skill's text.
package skillcmd

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"dzplan/cmd/internal/cli"
	"dzplan/internal/atomicfile"
	"dzplan/internal/safetext"
	"dzplan/internal/spell"
	"dzplan/internal/userfile"
)

// An agent is a CLI that loads skills from DIR/skills, in a project or a home directory.
type agent struct {
	name, dir    string
	homeVariable string // if it is set, it replaces DIR in the home directory
}

var agents = []agent{
	{name: "claude", dir: ".claude", homeVariable: "CLAUDE_CONFIG_DIR"},
	{name: "codex", dir: ".agents"},
}

type install struct {
	project, only string
	user          bool
}

// New returns the command.
func New() *cobra.Command {
	var c install
	cmd := &cobra.Command{
		Use:   "install",
		Short: "Write the skill into the project",
		Long: `Install writes a skill that teaches Claude Code and Codex to write, lint, test and run a
plan, as .claude/skills/dzplan/SKILL.md and .agents/skills/dzplan/SKILL.md.

It updates a copy that another version of dzplan wrote. It leaves an edited copy alone,
and then exits with 1.`,
		Example: "  dzplan skill install\n  dzplan skill install --user --agent claude",
		Args:    cli.Arguments(),
		RunE:    c.run,
	}
	cli.ProjectFlag(cmd, &c.project)
	cmd.Flags().BoolVar(&c.user, "user", false, "write it in your home directory, for all your projects")
	cmd.Flags().StringVar(&c.only, "agent", "", "write it only for `AGENT`: claude or codex")
	cli.CompleteWith(cmd, "agent", agentNames())
	parent := &cobra.Command{Use: "skill", Short: "Teach an agent to write and run plans", Example: "  dzplan skill install"}
	parent.AddCommand(cmd)
	return parent
}

func agentNames() (names []string) {
	for _, a := range agents {
		names = append(names, a.name)
	}
	return names
}

func (c *install) run(cmd *cobra.Command, _ []string) error {
	names := agentNames()
	if c.only != "" && !slices.Contains(names, c.only) {
		return cli.Usagef("unknown --agent %q; %s", c.only, spell.Hint(c.only, names))
	}
	if c.user && c.project != "" {
		return cli.Usagef("--user and --project name different places; leave one out")
	}
	var errs []error
	for _, a := range agents {
		if c.only != "" && c.only != a.name {
			continue
		}
		dir, err := c.dirOf(a)
		if err != nil {
			return err
		}
		path := filepath.Join(dir, "skills", "dzplan", "SKILL.md")
		done, err := write(path)
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", shorten(path), err))
			continue
		}
		fmt.Fprintln(cmd.OutOrStdout(), done, safetext.Line(shorten(path)))
	}
	return errors.Join(errs...)
}

func (c *install) dirOf(a agent) (string, error) {
	if !c.user {
		root, err := cli.ProjectRoot(c.project)
		return filepath.Join(root, a.dir), err
	}
	home, err := os.UserHomeDir()
	return cmp.Or(os.Getenv(a.homeVariable), filepath.Join(home, a.dir)), err
}

// write installs the skill at path, and says what it did.
func write(path string) (done string, err error) {
	text := skill()
	old, err := userfile.Read(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		done = "Wrote"
		err = os.MkdirAll(filepath.Dir(path), 0o777)
	case err != nil:
	case normalize(string(old)) == text:
		return "Up to date:", nil
	case isUnedited(normalize(string(old))):
		done = "Updated"
		path, err = filepath.EvalSymlinks(path) // a link to a shared copy stays a link
	default:
		err = errors.New("it has been edited, so it is left as it is; to replace it, delete or move it and install again")
	}
	if err == nil {
		err = atomicfile.Write(path, []byte(text))
	}
	if err == nil {
		err = os.Chmod(path, 0o644)
	}
	return done, err
}

// shorten makes a path relative if it is below the working directory.
func shorten(path string) string {
	here, _ := cli.RealPath(".") // on an error, Rel fails too
	if relative, err := filepath.Rel(here, path); err == nil && filepath.IsLocal(relative) {
		return relative
	}
	return path
}
