package cli

import (
	"errors"
	"strconv"
	"time"

	"dzplan/cmd/internal/humanize"
)

// A Duration is the value of a flag that takes a time above zero, written as in Go or as a number of seconds.
type Duration time.Duration

// Type implements pflag.Value.
func (d *Duration) Type() string { return "duration" }

func (d *Duration) String() string {
	if *d == 0 {
		return "0" // which help leaves out
	}
	return humanize.Duration(time.Duration(*d))
}

// Set implements pflag.Value.
func (d *Duration) Set(text string) error {
	span, err := parseDuration(text)
	if err != nil || span <= 0 {
		return errDuration
	}
	*d = Duration(span)
	return nil
}

// A SignedDuration is like a [Duration], and also takes zero or less. It is
// for a flag that did so in the first release.
type SignedDuration struct{ Duration }

// Set implements pflag.Value.
func (d *SignedDuration) Set(text string) error {
	span, err := parseDuration(text)
	if err != nil {
		return errDuration
	}
	d.Duration = Duration(span)
	return nil
}

var errDuration = errors.New("write a time above zero, such as 90s, 45m, 1h30m or a number of seconds")

func parseDuration(text string) (time.Duration, error) {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	return time.ParseDuration(text)
}
