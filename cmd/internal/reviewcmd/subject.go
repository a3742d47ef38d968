package reviewcmd

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"dzplan/cmd/internal/cli"
	"dzplan/internal/glob"
	"dzplan/internal/limits"
	"dzplan/runtime/local"
	"dzplan/runtime/run"
)

// maxFile is more than an isolated reviewer can be sent.
const maxFile = 1 << 20

// lockFiles match the names of the files in which package managers pin versions.
var lockFiles = []string{
	"*.lock", "*.lockfile", "*-lock.json", "*-lock.yaml", "*-lock.yml", "*.lock.json",
	"npm-shrinkwrap.json", "go.sum", "go.work.sum", "Package.resolved",
}

// A subject is the work that the command line names.
type subject struct {
	local.Work
	files   []string // that are shown
	dir     string   // from which their paths start
	omitted []string // lock files, left out for their size
}

func (s subject) size() (size int) {
	for _, text := range s.Texts {
		size += len(text)
	}
	return size
}

func (c *reviewCommand) collectWork(ctx context.Context, paths []string) (s subject, err error) {
	switch {
	case c.runID != "" && c.revisions != "":
		return s, errors.New("give one of --range and --run")
	case len(paths) > 0 && c.runID+c.revisions == "":
		s.files = paths
		s.Texts, err = readFiles(paths)
		return s, err
	}
	globs, err := c.globsOf(paths)
	if err != nil {
		return s, err
	}
	s, err = c.collectChange(ctx, globs, false)
	failure, failed := errors.AsType[*run.Failure](err)
	if s.size() > limits.InlineSubject || failed && failure.Reason == run.ValueTooLarge {
		s, err = c.collectChange(ctx, globs, true)
	}
	if err == nil && len(s.Texts) == 0 {
		err = c.nothingToReview(paths, s.omitted)
	}
	return s, err
}

// collectChange returns the change of the range or run, within globs if there are any.
func (c *reviewCommand) collectChange(ctx context.Context, globs []string, omitLockFiles bool) (s subject, err error) {
	s.dir = c.root
	host := c.host.Only(func(file string) bool {
		switch {
		case len(globs) > 0 && !glob.Match(globs, file):
			return false
		case omitLockFiles && glob.Match(lockFiles, path.Base(file)):
			s.omitted = append(s.omitted, file)
			return false
		}
		s.files = append(s.files, file)
		return true
	})
	if c.runID != "" {
		s.Work, err = host.Work(ctx, c.runID, "")
		return s, err
	}
	from, to, err := c.parseRange(ctx)
	if err != nil {
		return s, err
	}
	diff, err := host.Diff(ctx, from, to)
	if diff != "" {
		s.Texts = map[string]string{"changes.diff": diff}
	}
	return s, err
}

func (c *reviewCommand) nothingToReview(paths, omitted []string) error {
	where := ""
	if len(paths) > 0 {
		where = " in " + strings.Join(paths, ", ")
	}
	switch from, to, _ := strings.Cut(c.revisions, ".."); {
	case len(omitted) > 0:
		return fmt.Errorf("there is nothing to review but lock files, which are too large: %s", strings.Join(omitted, ", "))
	case c.runID != "":
		return fmt.Errorf("run %s changed nothing%s, so there is nothing to review", c.runID, where)
	case from == c.revisions:
		return fmt.Errorf("there is nothing to review: no change%s from %s to the working tree", where, cmp.Or(from, "HEAD"))
	default:
		to = strings.TrimPrefix(to, ".")
		return fmt.Errorf("there is nothing to review: no change%s from %s to %s", where, cmp.Or(from, "HEAD"), cmp.Or(to, "HEAD"))
	}
}

// globsOf turns paths from the working directory into globs from the project's root.
// As in git, a path matches both as it is spelt and as a pattern.
func (c *reviewCommand) globsOf(paths []string) (globs []string, err error) {
	if len(paths) == 0 {
		return nil, nil
	}
	dir, err := os.Getwd()
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return nil, err
	}
	for _, typed := range paths {
		full := typed
		if !filepath.IsAbs(typed) {
			full = filepath.Join(dir, typed)
		}
		name, err := filepath.Rel(c.root, full)
		if err != nil || !filepath.IsLocal(name) {
			return nil, fmt.Errorf("%s is outside the project, %s", typed, c.root)
		}
		name = filepath.ToSlash(name)
		if name == "." {
			name = "**"
		}
		for _, pattern := range []string{glob.Literal(name), name} {
			if glob.Check(pattern) == nil && !strings.HasPrefix(pattern, "!") {
				globs = append(globs, pattern, pattern+"/**")
			}
		}
	}
	return globs, nil
}

// parseRange reads --range as git diff would. The empty end is the working tree.
func (c *reviewCommand) parseRange(ctx context.Context) (from, to string, err error) {
	from, to, isRange := strings.Cut(c.revisions, "..")
	from = cmp.Or(from, "HEAD")
	if !isRange {
		return from, "", nil
	}
	to, fromFork := strings.CutPrefix(to, ".")
	to = cmp.Or(to, "HEAD")
	if !fromFork {
		return from, to, nil
	}
	base, err := cli.Git(ctx, c.root, "merge-base", "--end-of-options", from, to).Output()
	if err != nil {
		return "", "", fmt.Errorf("--range %s: git finds no commit that %s and %s share", c.revisions, from, to)
	}
	return strings.TrimSpace(string(base)), to, nil
}

func readFiles(paths []string) (map[string]string, error) {
	texts := map[string]string{}
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			return nil, fmt.Errorf("%s is a directory; name files, or review its change with `--range HEAD %[1]s`", path)
		}
		f, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		data, err := io.ReadAll(io.LimitReader(f, maxFile+1))
		f.Close()
		switch {
		case err != nil:
			return nil, err
		case len(data) > maxFile:
			return nil, fmt.Errorf("%s: %s is over 1 MiB; review a change to it instead", run.SubjectTooLarge, path)
		case !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0:
			return nil, fmt.Errorf("%s is not UTF-8 text", path)
		}
		texts[path] = string(data)
	}
	return texts, nil
}
