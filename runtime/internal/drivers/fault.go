package drivers

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"dzplan/internal/vendors"
	"dzplan/runtime/backend"
)

const (
	maxDetail = 2000 // bytes of a fault's detail; the log has the rest

	// A limit that lifts within this time is a rate limit, whatever the vendor calls it.
	longestBackoff = 5 * time.Minute
)

func faultf(class backend.Class, format string, args ...any) *backend.Fault {
	return &backend.Fault{Class: class, Detail: truncate(strings.TrimSpace(fmt.Sprintf(format, args...)), maxDetail)}
}

func failedReply(err error) backend.Reply {
	fault := faultf(backend.Failed, "%v", err)
	fault.Cause = err
	return backend.Reply{Fault: fault}
}

func truncatedFault() *backend.Fault {
	return faultf(backend.BadOutput, "the reply was cut short at the model's output limit")
}

func turnLimitFault(turns int) *backend.Fault {
	return faultf(backend.TurnLimit, "the model had not finished after %d turns (max_turns)", turns)
}

func refusalFault() *backend.Fault { return faultf(backend.Rejected, "the model refused the prompt") }

func streamEndedFault() *backend.Fault {
	return faultf(backend.Transient, "the stream ended before the reply did")
}

// classify turns an error from a CLI or an API into a fault. The HTTP status is 0
// if it is not known. The message outranks the status, because vendors use one
// status for many things: a 400 may be a bad key, a full context or an empty account.
func classify(status int, message string, now time.Time) *backend.Fault {
	fault := faultf(classOf(status, message), "%s", message)
	if fault.Class != backend.Transient && fault.Class != backend.UsageLimit {
		return fault
	}
	delay := parseDelay(message)
	// Google suggests a wait of seconds even for a quota that is zero or lasts all day.
	switch {
	case zeroQuotaPhrase().MatchString(message):
		fault.Class = backend.UsageLimit
	case googleDailyPhrase().MatchString(message) && delay <= longestBackoff:
		fault.Class = backend.UsageLimit
		fault.ResetsAt = nextPacificMidnight(now)
	case delay > 0:
		fault = withRetryDelay(fault, delay, now)
	case fault.Class == backend.UsageLimit:
		fault.ResetsAt = parseResetTime(message, now)
	}
	fault.OneModel = fault.Class == backend.UsageLimit && oneModelPhrase().MatchString(message)
	return fault
}

var (
	zeroQuotaPhrase   = lazyRegexp(`\blimit: 0(?:[,\s]|$)`)
	googleDailyPhrase = lazyRegexp(`exhausted your daily quota|PerDayPer|_per_day\b`)

	// throttlePhrase names a usage limit only to deny it.
	throttlePhrase = lazyRegexp(`(?i)\bnot (?:your|a) usage limit|temporarily limiting requests`)
)

// oneModelPhrase is how vendors say that a limit is one model's and not the account's.
var oneModelPhrase = sync.OnceValue(func() *regexp.Regexp {
	var aliases []string
	for _, b := range vendors.Backends() {
		for _, alias := range b.ModelAliases {
			aliases = append(aliases, regexp.QuoteMeta(alias))
		}
	}
	namedLimit := `\b(?:` + strings.Join(aliases, "|") + `) (?:weekly )?limit`
	return regexp.MustCompile(`(?i)on this model|switch to another model|, model: \S|` + namedLimit)
})

// withRetryDelay applies a vendor's hint of how long to wait.
func withRetryDelay(fault *backend.Fault, delay time.Duration, now time.Time) *backend.Fault {
	if delay <= longestBackoff {
		return &backend.Fault{Class: backend.Transient, Detail: fault.Detail, RetryAfter: delay}
	}
	return &backend.Fault{Class: backend.UsageLimit, Detail: fault.Detail, ResetsAt: now.Add(delay)}
}

func classOf(status int, message string) backend.Class {
	message = strings.ToLower(strings.ReplaceAll(message, "’", "'"))
	says := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(p string) bool { return strings.Contains(message, p) })
	}
	switch {
	case throttlePhrase().MatchString(message):
		return backend.Transient
	case says("prompt is too long", "context window", "context length", "context_length", "context size",
		"input token count"):
		return backend.ContextFull
	case says("output token maximum", "max_output_tokens", "response was truncated"):
		return backend.BadOutput
	case status == http.StatusPaymentRequired,
		says("usage limit", "usage_limit", "you've hit your", "credit balance", "out of credits", "spend cap",
			"quota exceeded", "insufficient_quota", "exceeded your current quota", "daily quota",
			"exhausted your capacity", "out of extra usage", "out of usage", "you will regain access",
			"tokens per day", "requests per day"):
		return backend.UsageLimit
	case status == http.StatusUnauthorized,
		says("not logged in", "/login", "log in again", "sign in again", "invalid api key", "api key not valid",
			"api key expired", "incorrect api key", "invalid authentication", "missing environment variable",
			"disabled organization", "organization has been disabled", "to use codex with your chatgpt plan"):
		return backend.Login
	case status == http.StatusRequestTimeout, status == http.StatusTooManyRequests, status >= 500:
		return backend.Transient
	case status >= 400,
		says("does not exist", "is not found", "is not supported", "input_too_large", "invalid_request_error",
			"invalid schema", "response was blocked"),
		// These come from a CLI of another version.
		says("unknown option", "unknown argument", "unexpected argument", "unknown configuration field"):
		return backend.Rejected
	case says("rate limit", "resource has been exhausted", "overloaded", "at capacity", "high demand",
		"internal error", "timed out", "stream disconnected", "stream ended", "connection", "fetch failed",
		"error sending request", "malformed response", "loading model"):
		return backend.Transient
	}
	return backend.Failed
}

// truncate shortens text to about n bytes. It cuts between words, since the run
// would not recognise half a secret when it redacts.
func truncate(text string, n int) string {
	if len(text) <= n {
		return text
	}
	return text[:strings.LastIndexAny(text[:n], " \t\n,;")+1] + "…"
}
