package drivers

// This file finds the credentials of the CLIs that serve several providers.

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"dzplan/internal/vendors"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/fsutil"
)

// providerKeys are the API keys that OpenCode and pi look for.
const providerKeys = `ANTHROPIC_API_KEY ANTHROPIC_OAUTH_TOKEN OPENAI_API_KEY AZURE_API_KEY AZURE_OPENAI_API_KEY
	GEMINI_API_KEY GOOGLE_API_KEY GOOGLE_GENERATIVE_AI_API_KEY OPENROUTER_API_KEY OPENCODE_API_KEY AI_GATEWAY_API_KEY
	DEEPSEEK_API_KEY GROQ_API_KEY CEREBRAS_API_KEY XAI_API_KEY FIREWORKS_API_KEY TOGETHER_API_KEY MISTRAL_API_KEY
	MINIMAX_API_KEY MOONSHOT_API_KEY KIMI_API_KEY ZAI_API_KEY ZHIPU_API_KEY DASHSCOPE_API_KEY AWS_BEARER_TOKEN_BEDROCK`

// providerSettings choose those providers' endpoints.
const providerSettings = `ANTHROPIC_BASE_URL OPENAI_BASE_URL AZURE_RESOURCE_NAME AZURE_OPENAI_BASE_URL
	AZURE_OPENAI_RESOURCE_NAME AZURE_OPENAI_API_VERSION AZURE_OPENAI_DEPLOYMENT_NAME_MAP AWS_REGION
	GOOGLE_CLOUD_PROJECT GOOGLE_CLOUD_LOCATION`

var cloudName = lazyRegexp(`"(amazon-bedrock|google-vertex)`)

// cloudVariables returns the credentials of the cloud that a model's id names or, with no
// model, that the user's settings name. They open far more than a model, so no other call gets them.
func cloudVariables(model string, settings ...string) (names []string) {
	providers := []string{model}
	if model == "" {
		providers = matchesInFiles(cloudName(), settings...)
	}
	for _, provider := range providers {
		switch {
		case strings.HasPrefix(provider, "amazon-bedrock"):
			names = append(names, "AWS_*")
		case strings.HasPrefix(provider, "google-vertex"):
			names = append(names, "GOOGLE_APPLICATION_CREDENTIALS")
		}
	}
	return names
}

// matchesInFiles returns the first group of each match of a pattern in the files that exist.
func matchesInFiles(pattern *regexp.Regexp, files ...string) (names []string) {
	for _, file := range files {
		data, _ := os.ReadFile(file) // the CLI reports one that it cannot read
		for _, match := range pattern.FindAllSubmatch(data, -1) {
			names = append(names, string(match[1]))
		}
	}
	return names
}

// loadsFromProject reports whether a call may find a credential in one of the named files, in the
// project or above it. A check runs in an empty directory, so it would not see that one.
func loadsFromProject(s backend.Setup, access backend.Access, names ...string) bool {
	if isReview(backend.Request{Access: access}) {
		return false
	}
	for dir := s.Root; ; dir = filepath.Dir(dir) {
		if slices.ContainsFunc(names, func(name string) bool { return fsutil.TargetExists(filepath.Join(dir, name)) }) {
			return true
		}
		if dir == filepath.Dir(dir) {
			return false
		}
	}
}

func loginFault(protocol, problem string) *backend.Fault {
	cli, _ := vendors.CLI(protocol)
	return faultf(backend.Login, "%s; %s", problem, cli.Login)
}

// holdsEntries reports whether a file is a JSON object that is not empty.
func holdsEntries(file string) bool {
	var entries map[string]json.RawMessage
	data, _ := os.ReadFile(file)
	return json.Unmarshal(withoutBOM(data), &entries) == nil && len(entries) > 0
}
