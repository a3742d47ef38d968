package drivers

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Most CLIs say only in prose when a limit lifts. This file reads that prose.

func lazyRegexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

const amountPattern = `(\d{1,6}(?:\.\d+)?) ?` +
	`(ms|milliseconds?|d(?:ays?)?|h(?:ours?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)`

var (
	amount      = lazyRegexp(amountPattern)
	delayPhrase = lazyRegexp(`(?:try again|retry|resets?) (?:in|after) ((?:` + amountPattern + `(?:,? (?:and )?)?){1,4})`)
	resetPhrase = lazyRegexp(`(?i)(?:try again at|resets?(?: at)?) ` +
		`(?:([a-z]{3}) (\d\d?)(?:st|nd|rd|th)?,? (?:(\d{4}) )?(?:at )?)?` + // the date
		`(\d\d?)(?::(\d\d))? ?([ap]m)(?: \(([\w/+-]+)\))?`)
	utcResetPhrase = lazyRegexp(`(?i)(?:regain access|try again|resets?) (?:on|at) ` +
		`(\d{4}-\d\d-\d\d)(?: at |[T ])(\d\d:\d\d)(:\d\d)? ?(?:UTC|Z)`)
)

// parseDelay finds a wait such as "try again in 1.5s", "reset after 3h2m1s" or
// "try again in 4 days 2 hours". It returns 0 if there is none.
func parseDelay(message string) time.Duration {
	phrase := delayPhrase().FindStringSubmatch(strings.ToLower(message))
	if phrase == nil {
		return 0
	}
	var seconds float64
	for _, part := range amount().FindAllStringSubmatch(phrase[1], -1) {
		n, _ := strconv.ParseFloat(part[1], 64)
		seconds += n * unit(part[2]).Seconds()
	}
	return fromSeconds(seconds)
}

// fromSeconds converts a vendor's figure, capped at a year.
func fromSeconds(seconds float64) time.Duration {
	const year = 365 * 24 * 60 * 60
	return time.Duration(min(seconds, year) * float64(time.Second))
}

func unit(name string) time.Duration {
	switch {
	case name == "ms", strings.HasPrefix(name, "milli"):
		return time.Millisecond
	case name[0] == 'd':
		return 24 * time.Hour
	case name[0] == 'h':
		return time.Hour
	case name[0] == 'm':
		return time.Minute
	}
	return time.Second
}

// parseResetTime finds a moment such as "try again at Dec 26th, 2026 9:13 AM" or
// "resets 9am (Europe/Paris)". Without a zone it is in now's, and without a date
// or a year it is the next such moment. The CLIs drop the seconds,
// so the result is the end of the minute named. A moment in UTC, such as
// "regain access on 2027-01-01 at 00:00 UTC", is the API's own and is exact.
func parseResetTime(message string, now time.Time) time.Time {
	if m := utcResetPhrase().FindStringSubmatch(message); m != nil {
		at, err := time.Parse(time.DateTime, m[1]+" "+m[2]+cmp.Or(m[3], ":00"))
		if err != nil || !at.After(now) {
			return time.Time{}
		}
		return at
	}
	m := resetPhrase().FindStringSubmatch(message)
	if m == nil {
		return time.Time{}
	}
	month, day, year, zone := m[1], m[2], m[3], m[7]
	if zone != "" {
		location, err := time.LoadLocation(zone)
		if err != nil {
			return time.Time{}
		}
		now = now.In(location)
	}
	date := now.Format("Jan 2")
	if month != "" {
		date = month + " " + day
	}
	text := date + " " + cmp.Or(year, now.Format("2006")) + " " + m[4] + ":" + cmp.Or(m[5], "00") + strings.ToLower(m[6])
	at, err := time.ParseInLocation("Jan 2 2006 3:04pm", text, now.Location())
	if err != nil {
		return time.Time{}
	}
	at = at.Add(time.Minute)
	switch {
	case at.After(now):
		return at
	case month == "":
		return at.AddDate(0, 0, 1)
	case year == "" && at.Month() < now.Month():
		return at.AddDate(1, 0, 0)
	}
	return time.Time{} // already past, so it says nothing of when to return
}

// nextPacificMidnight is when Google's daily quotas reset.
func nextPacificMidnight(now time.Time) time.Time {
	pacific := posixZone("PST8PDT,M3.2.0,M11.1.0")
	year, month, day := now.In(pacific).Date()
	return time.Date(year, month, day+1, 0, 0, 0, 0, pacific).UTC()
}

// localNow returns the time in the zone of a program with this environment.
func localNow(e env) time.Time {
	tz := strings.TrimPrefix(e.get("TZ"), ":")
	if tz == "" || strings.HasPrefix(tz, "/") {
		return time.Now()
	}
	if zone, err := time.LoadLocation(tz); err == nil {
		return time.Now().In(zone)
	}
	return time.Now().In(posixZone(tz))
}

// posixZone reads a zone such as "PST8", which Go accepts only as the last line of
// a zone file (RFC 8536). A malformed one is UTC.
func posixZone(tz string) *time.Location {
	const (
		header   = "TZif2" + "\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00"
		zero     = "\x00\x00\x00\x00"
		counts   = zero + zero + zero + zero + "\x00\x00\x00\x01" + "\x00\x00\x00\x04" // one type, with a name of 4 bytes
		utc      = zero + "\x00\x00" + "UTC\x00"
		oneBlock = header + counts + utc
	)
	zone, err := time.LoadLocationFromTZData(tz, []byte(oneBlock+oneBlock+"\n"+tz+"\n"))
	if err != nil {
		return time.UTC
	}
	return zone
}
