// Package output writes diagnostics for people, programs and CI systems.
// No format repeats a credential that stands in the source.
package output

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"dzplan/internal/safetext"
	"dzplan/lang/diag"
	"dzplan/lint"
)

// A Format is a way of writing diagnostics.
type Format string

// The formats.
const (
	Text   Format = "text"   // each with its source line
	JSON   Format = "json"   // one object
	SARIF  Format = "sarif"  // version 2.1.0, for code scanning
	GitHub Format = "github" // workflow commands, which annotate a pull request
)

// Options say how to write diagnostics.
type Options struct {
	Format  Format
	Colour  bool   // Text
	Root    string // SARIF and GitHub name files relative to this absolute directory
	Version string // of dzplan, for SARIF

	// Rules are those that SARIF lists. If it is nil, they are lint's.
	Rules []lint.Rule

	// Explanations follow the diagnostics in Text and JSON, unless this is nil.
	Explanations []lint.Explanation

	// ReadFile returns the source of a file that a diagnostic names. If it is
	// nil, the disk is read. A file that cannot be read is not quoted.
	ReadFile func(name string) ([]byte, error)
}

// Write writes the diagnostics in the order given.
func Write(w io.Writer, diags diag.List, opts Options) error {
	files := newSources(opts.ReadFile)
	diags = files.withoutCredentials(diags)
	switch opts.Format {
	case Text:
		return writeText(w, diags, files, opts)
	case JSON:
		return safetext.WriteIndentedJSON(w, jsonReportOf(diags, opts.Explanations))
	case SARIF:
		return safetext.WriteIndentedJSON(w, sarifLogOf(diags, files, opts))
	case GitHub:
		return writeGitHub(w, diags, opts.Root)
	}
	return fmt.Errorf("unknown format %q", opts.Format)
}

// fromRoot returns a file's slash-separated path from the root, or false and
// its absolute path if it lies elsewhere.
func fromRoot(root, file string) (path string, inside bool) {
	abs, err := filepath.Abs(file)
	if err != nil || root == "" {
		return filepath.ToSlash(file), !filepath.IsAbs(file)
	}
	if dir, err := filepath.EvalSymlinks(filepath.Dir(abs)); err == nil {
		abs = filepath.Join(dir, filepath.Base(abs))
	}
	if rel, err := filepath.Rel(root, abs); err == nil && filepath.IsLocal(rel) {
		return filepath.ToSlash(rel), true
	}
	return filepath.ToSlash(abs), false
}

// withFix is the message for a format that has no separate place for advice.
func withFix(message, fix string) string {
	if fix == "" {
		return message
	}
	return strings.TrimSpace(message) + "\nfix: " + fix
}
