package snapshot

import (
	"bytes"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"dzplan/internal/lazyregexp"
	"dzplan/runtime/internal/fsutil"
)

// A relocation turns paths in a checkout into the same paths in a copy of it.
type relocation struct {
	from []string // the tops of the checkouts, without symbolic links; an inner one comes first
	to   string
}

// inside returns the place of an absolute path in a checkout: "" or "/a/b". The path may
// reach the checkout through a symbolic link, as /tmp does on macOS.
func (r relocation) inside(name string) (rest string, ok bool) {
	if !filepath.IsAbs(name) || hasPathPrefix(name, r.to) {
		return "", false
	}
	for _, top := range r.from {
		if hasPathPrefix(name, top) {
			return name[len(top):], true
		}
	}
	for end := 2; end <= len(name); end++ {
		if end < len(name) && name[end] != '/' {
			continue
		}
		resolved, err := filepath.EvalSymlinks(name[:end])
		if err != nil {
			break
		}
		for _, top := range r.from {
			if hasPathPrefix(resolved, top) {
				return resolved[len(top):] + name[end:], true
			}
		}
	}
	return "", false
}

func hasPathPrefix(name, dir string) bool { return strings.HasPrefix(name+"/", dir+"/") }

// link returns the target for a copy of the link at source. One that leads into the
// checkout leads into the copy; one that leads elsewhere still does.
func (r relocation) link(target, source string) string {
	full := target
	if !filepath.IsAbs(target) {
		full = filepath.Join(filepath.Dir(source), target)
	}
	rest, ok := r.inside(full)
	switch {
	case !ok:
		return full
	case !filepath.IsAbs(target) && hasPathPrefix(full, r.from[0]):
		return target
	}
	return r.to + rest
}

// onlyInCheckout reports whether the copy lacks a path that a checkout has.
func (r relocation) onlyInCheckout(rest string) bool {
	has := func(top string) bool { return fsutil.Exists(top + rest) }
	return !has(r.to) && slices.ContainsFunc(r.from, has)
}

// A mention is a path into a checkout, in the content of a file.
type mention struct {
	start, end int    // of the checkout's top
	rest       string // what follows it: "" or "/a/b"
}

var absolutePath = lazyregexp.New(`/[\pL\pN_.@+~/-]+`)

// mentions returns the paths into a checkout that a file holds, in order.
func (r relocation) mentions(name string, content []byte) []mention {
	tops := r.from
	if locatesCode(name) && !isBinary(content) {
		tops = slices.Concat(tops, r.aliases(content))
	}
	var found []mention
	for _, top := range tops {
		for end := 0; ; {
			i := bytes.Index(content[end:], []byte(top))
			if i < 0 {
				break
			}
			start := end + i
			end = start + len(top)
			m := mention{start, end, string(content[end:pathEnd(content, end)])}
			overlaps := func(other mention) bool { return other.start < m.end && m.start < other.end }
			switch {
			case start > 0 && isNameByte(content[start-1]), m.rest != "" && m.rest[0] != '/':
			case hasPathPrefix(top+m.rest, r.to), len(tops) > 1 && slices.ContainsFunc(found, overlaps):
			case strings.Count(top, "/") == 1 && !locatesCode(name) && (len(m.rest) < 2 || !fsutil.Exists(top+m.rest)):
				// A top such as /app is also a common route in a URL.
			default:
				found = append(found, m)
			}
		}
	}
	slices.SortFunc(found, func(a, b mention) int { return a.start - b.start })
	return found
}

// aliases returns the other names, through symbolic links, that a text has for a checkout's top.
func (r relocation) aliases(content []byte) (tops []string) {
	for _, match := range absolutePath().FindAll(content, -1) {
		name := "/" + strings.TrimLeft(string(match), "/") // as in file:///a
		rest, inside := r.inside(name)
		top, ok := strings.CutSuffix(name, rest)
		if inside && ok && top != "" && !slices.Contains(r.from, top) && !slices.Contains(tops, top) {
			tops = append(tops, top)
		}
	}
	return tops
}

func isNameByte(b byte) bool {
	return b >= 0x80 || 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || '0' <= b && b <= '9' ||
		strings.IndexByte("_.@+~-", b) >= 0
}

func pathEnd(content []byte, i int) int {
	for i < len(content) && (content[i] == '/' || isNameByte(content[i])) {
		i++
	}
	return i
}

func isBinary(content []byte) bool { return bytes.IndexByte(content, 0) >= 0 }

// locatesCode reports whether a file is of a kind that tells an interpreter where code is.
func locatesCode(name string) bool {
	dir := path.Base(path.Dir(name))
	return isEditableInstall(name) || dir == "bin" || dir == ".bin" || path.Base(name) == "pyvenv.cfg"
}

func isEditableInstall(name string) bool {
	base := path.Base(name)
	switch path.Ext(base) {
	case ".pth", ".egg-link":
		return true
	case ".py":
		return strings.HasPrefix(base, "_") && strings.Contains(base, "editable")
	}
	return false
}

// maxShebang is the longest "#!" line that Linux reads.
const maxShebang = 255

// rewrite returns a file's content with its paths leading into the copy. Complete is
// false if some path still leads into a checkout.
func (r relocation) rewrite(name string, content []byte) (_ []byte, complete bool) {
	mentions := r.mentions(name, content)
	if len(mentions) == 0 || isBinary(content) {
		return content, len(mentions) == 0
	}
	complete = true
	var out []byte
	copied := 0
	for _, m := range mentions {
		if r.onlyInCheckout(m.rest) {
			complete = false
			continue
		}
		out = append(out, content[copied:m.start]...)
		out = append(out, r.to...)
		copied = m.end
	}
	out = append(out, content[copied:]...)

	firstLine, _, _ := bytes.Cut(out, []byte("\n"))
	newShebang := bytes.HasPrefix(firstLine, []byte("#!")) && bytes.Contains(firstLine, []byte(r.to))
	if newShebang && (len(firstLine) > maxShebang || strings.ContainsAny(r.to, " \t")) {
		return content, false
	}
	return out, complete
}
