// Package wanttest runs fixtures that say on each erroneous line what should be
// reported there:
//
//	prompt = agent.cod.text # want unknown-reference `did you mean "agent.code"`
//
// A want is a rule id, then any number of quoted pieces of text that the
// diagnostic's message, related messages or fix must contain. Several wants may
// follow one another, and `want-next` refers to the line below. A missing
// diagnostic fails the test, and so does one that no want matches.
package wanttest

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"dzplan/lang/diag"
)

// Run makes a subtest of each fixture that matches the pattern, and has check
// diagnose it as the file called name in the fresh directory dir. A fixture is
// one plan, or a txtar archive in which each top-level file named *.plan.* is
// diagnosed, and the others, such as dzplan.hcl, are there for them.
func Run(t *testing.T, pattern string, check func(t *testing.T, dir, name string) diag.List) {
	t.Helper()
	paths, err := filepath.Glob(pattern)
	if err != nil || len(paths) == 0 {
		t.Fatalf("no fixture matches %s (%v)", pattern, err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			dir, archive := unpack(t, path)
			var got diag.List
			for _, f := range archive.Files {
				if strings.Contains(f.Name, ".plan.") && !strings.Contains(f.Name, "/") {
					got = append(got, check(t, dir, f.Name)...)
				}
			}
			Check(t, os.DirFS(dir), got.Sorted())
		})
	}
}

func unpack(t *testing.T, path string) (string, *txtar.Archive) {
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	archive := &txtar.Archive{Files: []txtar.File{{Name: filepath.Base(path), Data: data}}}
	if filepath.Ext(path) == ".txtar" {
		archive = txtar.Parse(data)
	}
	dir := t.TempDir()
	if err := txtar.Write(archive, dir); err != nil {
		t.Fatal(err)
	}
	return dir, archive
}

// Check compares diagnostics with the wants of all the files.
func Check(t testing.TB, files fs.FS, got diag.List) {
	t.Helper()
	var wants []want
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := fs.ReadFile(files, name)
		wants = append(wants, parse(name, string(text))...)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, d := range got {
		if i := slices.IndexFunc(wants, func(w want) bool { return w.matches(d) }); i >= 0 {
			wants = slices.Delete(wants, i, i+1)
		} else {
			t.Errorf("unwanted: %s", fullText(d))
		}
	}
	for _, w := range wants {
		t.Errorf("missing: %s:%d: %s %q", w.file, w.line, w.rule, w.pieces)
	}
}

type want struct {
	file   string
	line   int
	rule   string
	pieces []string
}

func parse(file, text string) []want {
	comment := regexp.MustCompile(`(?:#|//) want(-next)? (.*)`)
	token := regexp.MustCompile("`[^`]*`" + `|"(?:\\.|[^"\\])*"|\S+`)
	var wants []want
	for i, line := range strings.Split(text, "\n") {
		match := comment.FindStringSubmatch(line)
		if match == nil {
			continue
		}
		number := i + 1
		if match[1] != "" {
			number++
		}
		for j, word := range token.FindAllString(match[2], -1) {
			if piece, err := strconv.Unquote(word); err == nil && j > 0 {
				last := &wants[len(wants)-1]
				last.pieces = append(last.pieces, piece)
			} else {
				wants = append(wants, want{file: file, line: number, rule: word})
			}
		}
	}
	return wants
}

func (w want) matches(d diag.Diagnostic) bool {
	lacks := func(piece string) bool { return !strings.Contains(fullText(d), piece) }
	samePlace := filepath.ToSlash(d.Range.File) == w.file && d.Range.Start.Line == w.line
	return samePlace && d.Rule == w.rule && !slices.ContainsFunc(w.pieces, lacks)
}

func fullText(d diag.Diagnostic) string {
	lines := []string{d.String()}
	for _, r := range d.Related {
		lines = append(lines, r.Range.String()+": "+r.Message)
	}
	return strings.Join(append(lines, d.Fix), "\n\t")
}
