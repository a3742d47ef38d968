package loopplan

import (
	"regexp"
	"sync"
)

// The patterns of the gate protocol. A translation holds them as locals.
const (
	// blank is what JavaScript counts as white space, but for a line feed.
	blank        = `[\t\v\f\r\p{Z}\x{FEFF}]`
	verdictLine  = `(?m)^` + blank + `*GATE:` + blank + `*(PASS|FAIL)` + blank + `*$`
	atTheEnd     = `(?:\n|` + blank + `)*\z`
	likeAVerdict = `(?im)^(?:` + blank + "|[>*#+_`'\".)0-9-])*GATE" + blank +
		`*[:=](?:` + blank + "|[*_`'\"])*(PASS|FAIL)"
)

// The verdicts of a gate.
const (
	Pass       = "PASS"
	Fail       = "FAIL"
	Unreadable = "unreadable"
)

var verdictPatterns = sync.OnceValues(func() (anywhere, final *regexp.Regexp) {
	return regexp.MustCompile(verdictLine), regexp.MustCompile(verdictLine + atTheEnd)
})

// Verdict reads a gate's reply as its translation does: exactly one line gives
// a verdict, and only blank lines follow it.
func Verdict(reply string) string {
	anywhere, final := verdictPatterns()
	if match := final.FindStringSubmatch(reply); match != nil && len(anywhere.FindAllStringIndex(reply, 2)) == 1 {
		return match[1]
	}
	return Unreadable
}
