// Package modules finds the files of the git repositories that plans name as sources.
//
// A module is one repository at one commit. dzplan.lock pins each module's commit and
// the digest of its files, and .dzplan/modules holds the files. This package never
// uses the network; only `dzplan get` fetches.
package modules

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"path/filepath"
	"strings"
	"unicode"
	"unicode/utf8"

	"dzplan/internal/lazyregexp"
)

// Prefix starts a source that is in a git repository.
const Prefix = "git::"

// Form is how a source is written.
const Form = Prefix + "URL//PATH?ref=REF"

const maxSourceLength = 2048

var errTooLong = fmt.Errorf("it is longer than the limit of %d bytes", maxSourceLength)

// ErrCredentials is the error for a URL with a password or token in it. Runs store
// and export the files that name a source, so such a URL cannot be kept private.
var ErrCredentials = errors.New("its URL has a user name, password or token in it")

// A Module names a repository, and a tag, branch or commit of it.
type Module struct {
	URL string `json:"url"`
	Ref string `json:"ref,omitempty"` // "" for the default branch
}

func (m Module) String() string {
	if m.Ref == "" {
		return m.URL
	}
	return m.URL + "?ref=" + m.Ref
}

// A Source is a file in a module.
type Source struct {
	Module
	Path string // from the top of the repository, with slashes
}

// ParseSource reads a source that starts with [Prefix]. Its errors do not repeat the URL.
func ParseSource(text string) (Source, error) {
	rest, ok := strings.CutPrefix(text, Prefix)
	if !ok {
		return Source{}, fmt.Errorf("it does not start with %s", Prefix)
	}
	if len(text) > maxSourceLength {
		return Source{}, errTooLong
	}
	rest, query, hasQuery := strings.Cut(rest, "?")
	var s Source
	s.Ref, ok = strings.CutPrefix(query, "ref=")
	if hasQuery && (!ok || s.Ref == "" || strings.Contains(s.Ref, "&")) {
		return Source{}, errors.New("only ?ref=REF may follow the path")
	}
	start := len(scheme().FindString(rest))
	address, file, hasPath := strings.Cut(rest[start:], "//")
	s.URL = rest[:start] + address
	s.Path = path.Clean(file)
	if err := s.check(); err != nil {
		return Source{}, err
	}
	switch {
	case !hasPath || s.Path == ".":
		return Source{}, errors.New("it names no file in the repository")
	case !ValidPath(s.Path):
		return Source{}, fmt.Errorf("%q is not a path inside the repository", file)
	}
	return s, nil
}

var (
	scheme   = lazyregexp.New(`^[A-Za-z][A-Za-z0-9+.-]*://`)
	scpLike  = lazyregexp.New(`^(\w[\w.-]*@)?\w[\w.-]+:[^:@-][^@]*$`)
	validRef = lazyregexp.New(`^[\pL\pN_][\pL\pN_.+@/-]*$`)
	commitID = lazyregexp.New(`^([0-9a-f]{40}|[0-9a-f]{64})$`)
)

// check refuses whatever git could take for an option, a refspec or a remote helper.
func (m Module) check() error {
	switch {
	case len(m.URL)+len(m.Ref) > maxSourceLength:
		return errTooLong
	case !isPlainText(m.URL) || strings.Contains(m.URL, "?"):
		return errors.New("its URL has a character that is not allowed")
	case m.Ref != "" && (!validRef().MatchString(m.Ref) || strings.Contains(m.Ref, "..")):
		return fmt.Errorf("%q is not the name of a tag, branch or commit", m.Ref)
	case scheme().MatchString(m.URL):
		return checkURL(m.URL)
	case m.IsLocal() || scpLike().MatchString(m.URL):
		return nil
	}
	return errors.New("its URL is not https://, http://, ssh://, git://, file://, USER@HOST:PATH, or a path that starts with /, ./ or ../")
}

func checkURL(text string) error {
	u, err := url.Parse(text)
	if err != nil {
		return errors.New("its URL is malformed")
	}
	_, hasPassword := u.User.Password()
	if hasPassword || u.User != nil && u.Scheme != "ssh" {
		return ErrCredentials
	}
	switch written, _, _ := strings.Cut(text, ":"); written { // git looks for a remote helper named "HTTPS"
	case "file":
		return nil
	case "https", "http", "ssh", "git":
		if u.Hostname() == "" || strings.HasPrefix(u.Host, "-") || strings.HasPrefix(u.User.Username(), "-") {
			return errors.New("its URL has no valid host")
		}
		return nil
	default:
		return fmt.Errorf("the scheme %s:// is not one of https, http, ssh, git and file", written)
	}
}

func isPlainText(s string) bool {
	return utf8.ValidString(s) && !strings.ContainsFunc(s, unicode.IsControl)
}

// IsLocal reports whether the repository is on this machine.
func (m Module) IsLocal() bool {
	return m.IsRelative() || strings.HasPrefix(m.URL, "/") || strings.HasPrefix(m.URL, "file://") || filepath.IsAbs(m.URL)
}

// IsRelative reports whether the URL is a path from the project's root.
func (m Module) IsRelative() bool {
	return strings.HasPrefix(m.URL, "./") || strings.HasPrefix(m.URL, "../")
}

// IsCommit reports whether text is the full id of a commit.
func IsCommit(text string) bool { return commitID().MatchString(text) }

// ValidPath reports whether a module may have a file of that name.
func ValidPath(name string) bool {
	return fs.ValidPath(name) && isPlainText(name) && !strings.Contains(name, `\`) &&
		!strings.Contains("/"+strings.ToLower(name)+"/", "/.git/")
}
