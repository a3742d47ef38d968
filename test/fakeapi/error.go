package fakeapi

import (
	"net/http"
	"strconv"
	"time"
)

// An Error is a refusal, sent in the shape of the vendor that was asked. The
// bodies are imitations and were not captured from the vendors.
type Error string

// The errors.
const (
	BadKey      Error = "bad-key"
	RateLimit   Error = "rate-limit"  // says to retry in a second
	UsageLimit  Error = "usage-limit" // lifts after UsageLimitLasts, which Google's does not say
	NoCredit    Error = "no-credit"
	Overloaded  Error = "overloaded"
	NoSuchModel Error = "no-such-model"
	ContextFull Error = "context-full"
)

// UsageLimitLasts is how long from now a UsageLimit says it will last.
const UsageLimitLasts = 3 * time.Hour

func resetsAt() int64 { return time.Now().Add(UsageLimitLasts).Unix() }

func anthropicError(x *exchange) {
	refuse := func(status int, kind, message string) {
		x.reply(status, object{"type": "error", "error": object{"type": kind, "message": message}})
	}
	switch x.Error {
	case BadKey:
		refuse(http.StatusUnauthorized, "authentication_error", "invalid x-api-key")
	case RateLimit:
		x.w.Header().Set("Retry-After", "1")
		refuse(http.StatusTooManyRequests, "rate_limit_error",
			"This request would exceed your organization's rate limit of 50 requests per minute.")
	case UsageLimit:
		x.w.Header().Set("Anthropic-Ratelimit-Unified-Status", "rejected")
		x.w.Header().Set("Anthropic-Ratelimit-Unified-Representative-Claim", "five_hour")
		x.w.Header().Set("Anthropic-Ratelimit-Unified-Reset", strconv.FormatInt(resetsAt(), 10))
		refuse(http.StatusTooManyRequests, "rate_limit_error",
			"This request would exceed your account's rate limit. Please try again later.")
	case NoCredit:
		refuse(http.StatusBadRequest, "invalid_request_error",
			"Your credit balance is too low to access the Anthropic API.")
	case Overloaded:
		refuse(529, "overloaded_error", "Overloaded")
	case NoSuchModel:
		refuse(http.StatusNotFound, "not_found_error", "model: "+x.Model)
	case ContextFull:
		refuse(http.StatusBadRequest, "invalid_request_error", "prompt is too long: 1250000 tokens > 1000000 maximum")
	}
}

func openAIError(x *exchange) {
	refuse := func(status int, kind, code, message string) {
		x.reply(status, object{"error": object{"type": kind, "code": code, "message": message}})
	}
	switch x.Error {
	case BadKey:
		refuse(http.StatusUnauthorized, "invalid_request_error", "invalid_api_key", "Incorrect API key provided.")
	case RateLimit:
		refuse(http.StatusTooManyRequests, "requests", "rate_limit_exceeded",
			"Rate limit reached for requests per min. Please try again in 1s.")
	case UsageLimit:
		x.reply(http.StatusTooManyRequests, object{"error": object{
			"type": "usage_limit_reached", "message": "The usage limit has been reached",
			"plan_type": "plus", "resets_at": resetsAt(),
		}})
	case NoCredit:
		refuse(http.StatusTooManyRequests, "insufficient_quota", "insufficient_quota",
			"You exceeded your current quota, please check your plan and billing details.")
	case Overloaded:
		refuse(http.StatusServiceUnavailable, "server_error", "server_is_overloaded", "The server is overloaded.")
	case NoSuchModel:
		refuse(http.StatusNotFound, "invalid_request_error", "model_not_found",
			"The model `"+x.Model+"` does not exist or you do not have access to it.")
	case ContextFull:
		refuse(http.StatusBadRequest, "invalid_request_error", "context_length_exceeded",
			"Your input exceeds the context window of this model.")
	}
}

func geminiError(x *exchange) {
	const rpc = "type.googleapis.com/google.rpc."
	refuse := func(code int, status, message string, details ...object) {
		x.reply(code, object{
			"error": object{"code": code, "status": status, "message": message, "details": append([]object{}, details...)},
		})
	}
	switch x.Error {
	case BadKey:
		refuse(http.StatusBadRequest, "INVALID_ARGUMENT", "API key not valid. Please pass a valid API key.")
	case RateLimit:
		refuse(http.StatusTooManyRequests, "RESOURCE_EXHAUSTED",
			"Resource has been exhausted (e.g. check quota).",
			object{"@type": rpc + "RetryInfo", "retryDelay": "1s"})
	case UsageLimit, NoCredit:
		refuse(http.StatusTooManyRequests, "RESOURCE_EXHAUSTED", "You exceeded your current quota.",
			object{
				"@type":      rpc + "QuotaFailure",
				"violations": []object{{"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}},
			})
	case Overloaded:
		refuse(http.StatusServiceUnavailable, "UNAVAILABLE", "The model is overloaded. Please try again later.")
	case NoSuchModel:
		refuse(http.StatusNotFound, "NOT_FOUND", "models/"+x.Model+" is not found for API version v1beta.")
	case ContextFull:
		refuse(http.StatusBadRequest, "INVALID_ARGUMENT",
			"The input token count (1250000) exceeds the maximum number of tokens allowed (1048576).")
	}
}
