package humanize

import (
	"strings"
	"time"
)

// Duration writes a duration as a flag takes it, without empty units.
func Duration(d time.Duration) string {
	if d >= time.Second {
		d = d.Round(time.Second)
	}
	text := d.Round(time.Millisecond).String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}

// Between formats the time between two instants, or returns "" if either is unknown.
func Between(from, to time.Time) string {
	if from.IsZero() || to.IsZero() {
		return ""
	}
	return Duration(max(to.Sub(from), 0))
}

// Timestamp writes a time of day with its date, in the local zone.
func Timestamp(t time.Time) string { return t.Local().Format("2006-01-02 15:04:05") }
