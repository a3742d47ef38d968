package secrets

import (
	"regexp"
	"strings"
	"sync"
)

// A pattern is a regular expression that is compiled on first use.
type pattern struct {
	anyOf []string

	once     sync.Once
	compiled *regexp.Regexp

	finderOnce sync.Once
	finder     *regionFinder
}

func (p *pattern) source() string { return "(?:" + strings.Join(p.anyOf, ")|(?:") + ")" }

// matches returns what FindAllSubmatchIndex returns for the whole text.
func (p *pattern) matches(in *input) (all [][]int) {
	p.finderOnce.Do(func() { p.finder = newRegionFinder(p.source()) })
	for _, r := range p.finder.regions(in) {
		for _, groups := range p.regexp().FindAllSubmatchIndex(in.text[r.start:r.end], -1) {
			for i, offset := range groups {
				if offset >= 0 {
					groups[i] += r.start
				}
			}
			all = append(all, groups)
		}
	}
	return all
}

func (p *pattern) regexp() *regexp.Regexp {
	p.once.Do(func() {
		// A test compiles every pattern in the table.
		p.compiled = regexp.MustCompile(p.source())
	})
	return p.compiled
}
