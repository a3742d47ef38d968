package ir

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// An Address names one instance of a stage for the life of a run, such as
// "repair[2].code", "scan[0].read", "scan[api].read" or "impl.repair[1].qe".
// Rounds count from 1 and list items from 0. The empty address is the plan.
type Address string

var plainKey = regexp.MustCompile(`^[\w-]+$`)

// Child returns the address of a stage inside a.
func (a Address) Child(name string) Address {
	if a == "" {
		return Address(name)
	}
	return a + "." + Address(name)
}

// At returns the address of one round or item of a.
func (a Address) At(key string) Address {
	if !plainKey.MatchString(key) {
		key = strconv.Quote(key)
	}
	return a + "[" + Address(key) + "]"
}

// Contains reports whether b is a or lies inside it.
func (a Address) Contains(b Address) bool {
	rest, ok := strings.CutPrefix(string(b), string(a))
	return ok && (a == "" || rest == "" || rest[0] == '.' || rest[0] == '[')
}

// A Segment is one name of an address, with its round or item if it has one.
type Segment struct {
	Name   string
	Key    string
	HasKey bool
}

// Segments takes an address apart.
func (a Address) Segments() ([]Segment, error) {
	var segments []Segment
	for rest := string(a); ; {
		var s Segment
		end := strings.IndexAny(rest+".", ".[")
		s.Name = rest[:end]
		rest = rest[end:]
		ok := s.Name != ""
		if ok && strings.HasPrefix(rest, "[") {
			s.HasKey = true
			s.Key, rest, ok = cutKey(rest[1:])
		}
		segments = append(segments, s)
		if ok && rest == "" {
			return segments, nil
		}
		if !ok || rest[0] != '.' {
			return nil, fmt.Errorf("%q is not a stage's name or address, such as code or repair[2].code", string(a))
		}
		rest = rest[1:]
	}
}

func cutKey(s string) (key, rest string, ok bool) {
	quoted, err := strconv.QuotedPrefix(s)
	if err != nil || s[0] != '"' {
		key, rest, ok = strings.Cut(s, "]")
		return key, rest, ok && key != ""
	}
	key, err = strconv.Unquote(quoted)
	rest, ok = strings.CutPrefix(s[len(quoted):], "]")
	return key, rest, ok && err == nil
}

// A Pattern is how a person names stages: an address from which loops, fanouts,
// workspaces and indexes may be left out, to mean every instance. Calls may not
// be left out, since names are unique only within one plan.
type Pattern string

// Match reports whether the pattern names the instance at addr. Name is the
// stage's qualified name: its calls and itself, such as "impl.code". An index
// that addr lacks, as a round does before the run, matches any.
func (p Pattern) Match(addr Address, name string) bool {
	last := name[strings.LastIndexByte(name, '.')+1:]
	if !strings.HasSuffix(string(p), last) {
		return false
	}
	pattern, err := Address(p).Segments()
	if err != nil || pattern[len(pattern)-1].Name != last {
		return false
	}
	required, err := Address(name).Segments()
	if err != nil {
		return false
	}
	actual, err := addr.Segments()
	return err == nil && subsequence(required, pattern) && subsequence(pattern, actual)
}

// Inside reports whether the pattern names some stage inside the call at addr, whatever
// stages the call has. Name is as for [Pattern.Match].
func (p Pattern) Inside(addr Address, name string) bool {
	if _, err := Address(p).Segments(); err != nil {
		return false
	}
	for i, r := range p {
		if r == '.' && p[:i].Match(addr, name) {
			return true
		}
	}
	return false
}

func subsequence(short, long []Segment) bool {
	for _, s := range long {
		if len(short) > 0 && short[0].Name == s.Name && (!short[0].HasKey || !s.HasKey || short[0].Key == s.Key) {
			short = short[1:]
		}
	}
	return len(short) == 0
}
