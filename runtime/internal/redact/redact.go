// Package redact removes known secrets from text and from streams.
//
// A stream comes out the same however it is cut into writes. The writer holds
// back only an ending that could be the start of a secret, so ordinary output
// is not delayed. Secrets that overlap become one mask, leaving no part of either.
//
// For example, with the secret "sesame", a write of "open ses" passes on "open "
// and holds back "ses". If "ame!" follows, "[redacted]!" is passed on; if "sion"
// follows, "session" is.
package redact

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Mask stands where a secret was. It needs no escaping inside a JSON string.
const Mask = "[redacted]"

// A Set is some secrets, in each spelling that it knows. The zero Set is empty.
type Set struct{ forms [][]byte }

// With returns a set that also has these secrets. Blank ones are left out.
func (s Set) With(secrets ...string) Set {
	forms := slices.Clone(s.forms)
	for _, secret := range withLines(secrets) {
		// Programs trim the newline that came with a secret from a file.
		secret = strings.TrimSpace(secret)
		if secret == "" {
			continue
		}
		forms = append(forms, []byte(secret))
		for _, once := range escapings(secret) {
			forms = append(forms, []byte(once))
			for _, twice := range escapings(once) { // a typed reply inside an event
				forms = append(forms, []byte(twice))
			}
		}
	}
	slices.SortFunc(forms, bytes.Compare)
	return Set{slices.CompactFunc(forms, bytes.Equal)}
}

// minLine keeps a line such as "}" from being cut out of all output.
const minLine = 4

// withLines adds each line of a secret that has several. A diff, a log or an
// editor may put something between them.
func withLines(secrets []string) []string {
	all := slices.Clone(secrets)
	for _, secret := range secrets {
		for line := range strings.Lines(secret) {
			if len(strings.TrimSpace(line)) >= minLine {
				all = append(all, line)
			}
		}
	}
	return all
}

// escapings returns how common JSON encoders write s inside a string.
func escapings(s string) []string {
	encode := func(escapeHTML bool) string {
		var b strings.Builder
		enc := json.NewEncoder(&b)
		enc.SetEscapeHTML(escapeHTML)
		_ = enc.Encode(s) // a string always encodes
		return b.String()[1 : b.Len()-len("\"\n")]
	}
	plain := encode(false)
	var ascii []byte
	for _, unit := range utf16.Encode([]rune(plain)) {
		if unit < utf8.RuneSelf {
			ascii = append(ascii, byte(unit))
		} else {
			ascii = fmt.Appendf(ascii, `\u%04x`, unit)
		}
	}
	return []string{plain, encode(true), string(ascii), strings.ReplaceAll(plain, "/", `\/`)}
}

// String returns text without the secrets.
func (s Set) String(text string) string {
	if len(s.forms) == 0 {
		return text
	}
	var b strings.Builder
	w := Writer{set: s, to: &b, held: []byte(text)}
	_ = w.Flush() // a Builder does not fail
	return b.String()
}

// Digest identifies the set. Without the salt it says nothing of the secrets.
func (s Set) Digest(salt string) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q", salt, s.forms)))
}

// Matches reports whether text holds any of the secrets.
func (s Set) Matches(text []byte) bool { return len(s.matches(text)) > 0 }

// Writer returns a writer that passes on all but the secrets. Flush it at the end.
func (s Set) Writer(to io.Writer) *Writer { return &Writer{set: s, to: to} }

// A Writer redacts one stream. It is not safe for concurrent use.
type Writer struct {
	set    Set
	to     io.Writer
	held   []byte // not yet passed on
	masked int    // how much of held a mask already stands for
	out    []byte
}

// Extend replaces the writer's set with one that has all its secrets, and perhaps more.
func (w *Writer) Extend(s Set) { w.set = s }

func (w *Writer) Write(p []byte) (int, error) {
	if len(w.set.forms) == 0 {
		return w.to.Write(p)
	}
	w.held = append(w.held, p...)
	if err := w.release(w.set.undecided(w.held)); err != nil {
		return 0, err
	}
	return len(p), nil
}

// Flush passes on what was held back.
func (w *Writer) Flush() error { return w.release(len(w.held)) }

// release passes on held[:cut], and masks each secret that starts there.
func (w *Writer) release(cut int) error {
	out := w.out[:0]
	done := w.masked
	for _, m := range w.set.matches(w.held) {
		if m.start >= cut {
			break
		}
		if m.start >= done {
			out = append(append(out, w.held[done:m.start]...), Mask...)
		}
		done = max(done, m.end)
	}
	w.out = append(out, w.held[min(done, cut):cut]...)
	w.held = append(w.held[:0], w.held[cut:]...)
	w.masked = max(done-cut, 0)
	if len(w.out) == 0 {
		return nil
	}
	_, err := w.to.Write(w.out)
	return err
}

type match struct{ start, end int }

// matches returns every occurrence in text, overlapping ones too, in order.
func (s Set) matches(text []byte) []match {
	var found []match
	for _, form := range s.forms {
		for at := 0; ; at++ {
			i := bytes.Index(text[at:], form)
			if i < 0 {
				break
			}
			at += i
			found = append(found, match{at, at + len(form)})
		}
	}
	slices.SortFunc(found, func(a, b match) int { return cmp.Compare(a.start, b.start) })
	return found
}

// undecided returns the first place at which more text could complete a secret.
func (s Set) undecided(text []byte) int {
	first := len(text)
	for _, form := range s.forms {
		for i := max(len(text)-len(form)+1, 0); i < first; i++ {
			if bytes.HasPrefix(form, text[i:]) {
				first = i
			}
		}
	}
	return first
}
