package drivers

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"dzplan/runtime/backend"
)

func TestWordings(t *testing.T) {
	transient := backend.Fault{Class: backend.Transient}
	limit := backend.Fault{Class: backend.UsageLimit}
	login := backend.Fault{Class: backend.Login}
	untilMidnight := backend.Fault{Class: backend.UsageLimit, ResetsAt: noon.Add(20 * time.Hour), OneModel: true}
	const googleQuota = "You exceeded your current quota. Quota exceeded for metric: generate_content_requests"
	for _, test := range []struct {
		status  int
		message string
		want    backend.Fault
	}{
		{429, "Server is temporarily limiting requests (not your usage limit) · Rate limited", transient},
		{400, "You're out of extra usage. Add more at claude.ai/settings/usage and keep going.", limit},
		{400, "You have reached your specified API usage limits. You will regain access on 2027-01-01 at 00:00 UTC.",
			backend.Fault{Class: backend.UsageLimit, ResetsAt: time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)}},
		{400, "You will regain access on 2026-01-01 at 00:00 UTC.", limit},
		{400, "Your ANTHROPIC_API_KEY belongs to a disabled organization", login},
		{400, "This organization has been disabled.", login},
		{429, "Too many tokens per day, please wait before trying again.", limit},
		{429, "Too many tokens, please wait before trying again.", transient},
		{403, "To use Codex with your ChatGPT plan, upgrade to Plus: https://chatgpt.com/explore/plus.", login},
		{429, "You've hit your usage limit. Upgrade to Plus to continue using Codex.", limit},
		{429, googleQuota + ", limit: 0, model: gemini-3-pro\nPlease retry in 3s.",
			backend.Fault{Class: backend.UsageLimit, OneModel: true}},
		{429, googleQuota + ", limit: 10, model: gemini-3-pro\nPlease retry in 3s.",
			backend.Fault{Class: backend.Transient, RetryAfter: 3 * time.Second}},
		{429, googleQuota + "_per_day, limit: 250, model: gemini-3-pro\nPlease retry in 3s.", untilMidnight},
		{429, "You have exhausted your daily quota on this model.", untilMidnight},
	} {
		test.want.Detail = test.message
		assert.Equal(t, &test.want, classify(test.status, test.message, noon))
	}
}

func TestResetTimeIsInTheProgramsZone(t *testing.T) {
	for tz, want := range map[string]string{
		"PST8":                       "2026-12-25T21:14:00Z",
		"<+0530>-5:30":               "2026-12-26T07:44:00Z",
		"CET-1CEST,M3.5.0,M10.5.0/3": "2026-12-26T12:14:00Z",
		"nonsense":                   "2026-12-25T13:14:00Z",
	} {
		now := noon.Add(30 * time.Minute).In(localNow(env{"TZ=" + tz}).Location())
		assert.Equal(t, want, parseResetTime("Try again at 1:13 PM.", now).UTC().Format(time.RFC3339), tz)
	}
}
