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
}

func (p *pattern) regexp() *regexp.Regexp {
	p.once.Do(func() {
		// A test compiles every pattern in the table.
		p.compiled = regexp.MustCompile("(?:" + strings.Join(p.anyOf, ")|(?:") + ")")
	})
	return p.compiled
}
