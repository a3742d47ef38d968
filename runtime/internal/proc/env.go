package proc

import (
	"slices"
	"strings"
)

// In these lists and in a caller's, a final * stands for any ending.
const (
	baseNames = `PATH HOME USER LOGNAME SHELL TZ LANG LANGUAGE LC_* TMPDIR TMP TEMP
		XDG_CONFIG_HOME XDG_CACHE_HOME XDG_DATA_HOME XDG_STATE_HOME XDG_RUNTIME_DIR
		HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy
		SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE GIT_SSL_CAINFO`

	toolNames = `CI NO_COLOR SOURCE_DATE_EPOCH
		GOROOT GOPATH GOBIN GOCACHE GOCACHEPROG GOMODCACHE GOTMPDIR GOENV GOFLAGS GOWORK GOTOOLCHAIN GO111MODULE
		GOOS GOARCH GOAMD64 GOARM GOARM64 GOEXPERIMENT GODEBUG GOMAXPROCS GOMEMLIMIT
		GOPROXY GONOPROXY GOSUMDB GONOSUMDB GOPRIVATE GOINSECURE GOVCS CGO_*
		NODE_ENV NODE_PATH NODE_OPTIONS NVM_* FNM_* VOLTA_HOME PNPM_HOME COREPACK_HOME BUN_INSTALL DENO_DIR
		NPM_CONFIG_* npm_config_* YARN_CACHE_FOLDER PLAYWRIGHT_BROWSERS_PATH
		PYTHON* VIRTUAL_ENV CONDA_PREFIX CONDA_DEFAULT_ENV CONDA_EXE PYENV_* PIP_* UV_* POETRY_HOME
		CARGO_* RUSTUP_* RUSTFLAGS RUSTDOCFLAGS RUSTC RUSTC_WRAPPER RUST_BACKTRACE RUST_LOG
		JAVA_HOME JDK_HOME JAVA_OPTS JAVA_TOOL_OPTIONS CLASSPATH MAVEN_HOME MAVEN_OPTS M2_HOME
		GRADLE_HOME GRADLE_USER_HOME GRADLE_OPTS ANDROID_HOME ANDROID_SDK_ROOT SDKMAN_DIR
		GEM_HOME GEM_PATH RUBYLIB RUBYOPT RBENV_* BUNDLE_PATH BUNDLE_GEMFILE PERL5LIB COMPOSER_HOME
		DOTNET_ROOT DOTNET_CLI_* NUGET_PACKAGES MIX_HOME MIX_ENV HEX_HOME
		CC CXX AR CFLAGS CXXFLAGS CPPFLAGS LDFLAGS CPATH LIBRARY_PATH LD_LIBRARY_PATH DYLD_LIBRARY_PATH
		PKG_CONFIG_PATH CMAKE_PREFIX_PATH CCACHE_DIR SDKROOT DEVELOPER_DIR MACOSX_DEPLOYMENT_TARGET
		ASDF_* MISE_* NIX_* HOMEBREW_PREFIX DOCKER_HOST DOCKER_CONTEXT
		GIT_AUTHOR_NAME GIT_AUTHOR_EMAIL GIT_COMMITTER_NAME GIT_COMMITTER_EMAIL
		GIT_CONFIG_GLOBAL GIT_CONFIG_SYSTEM GIT_CONFIG_NOSYSTEM`

	credentialWords = `TOKEN TOKENS AUTHTOKEN SECRET SECRETS PASSWORD PASSWD PASSPHRASE PASS
		KEY APIKEY AUTH CREDENTIAL CREDENTIALS PAT OTP`
)

// BaseEnv returns the part of environ that every child gets (PATH, HOME,
// locale, temporary directories, proxies and certificates) and the variables named
// by pass, where a final * stands for any ending.
func BaseEnv(environ []string, pass ...string) []string {
	names := append(strings.Fields(baseNames), pass...)
	var env []string
	for _, entry := range environ {
		if MatchesName(entry, names) {
			env = append(env, entry)
		}
	}
	return env
}

// ToolEnv is BaseEnv with the settings of common toolchains, except any that
// looks like a credential or holds one in a URL.
func ToolEnv(environ []string, pass ...string) []string {
	names := strings.Fields(toolNames)
	var env []string
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		if MatchesName(entry, names) && !CredentialName(name) && URLCredential(value) == "" {
			env = append(env, entry)
		}
	}
	return lastOfEach(append(env, BaseEnv(environ, pass...)...))
}

// CredentialName reports whether a variable's name suggests a credential.
func CredentialName(name string) bool {
	words := strings.FieldsFunc(strings.ToUpper(name), func(r rune) bool { return r < 'A' || r > 'Z' })
	for word := range strings.FieldsSeq(credentialWords) {
		// A long word also counts as an ending, as in PGPASSWORD.
		matches := func(w string) bool { return w == word || len(word) > 4 && strings.HasSuffix(w, word) }
		if slices.ContainsFunc(words, matches) {
			return true
		}
	}
	return false
}

// URLCredential returns the first password in the URLs of a value, or the user
// of an HTTP URL that has none, since tokens are put there. It may be "".
func URLCredential(value string) string {
	for {
		before, rest, ok := strings.Cut(value, "://")
		if !ok {
			return ""
		}
		authority := rest[:strings.IndexAny(rest+"/", "/, |")]
		if at := strings.LastIndexByte(authority, '@'); at >= 0 {
			user, password, _ := strings.Cut(authority[:at], ":")
			if password != "" {
				return password
			}
			if strings.HasSuffix(before, "http") || strings.HasSuffix(before, "https") {
				return user
			}
		}
		value = rest
	}
}

// Getenv returns the last value of a variable in env, or "".
func Getenv(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if n, value, _ := strings.Cut(entry, "="); n == name {
			return value
		}
	}
	return ""
}

// MatchesName reports whether a NAME=VALUE has one of the names, which may end in *.
func MatchesName(entry string, names []string) bool {
	name, _, _ := strings.Cut(entry, "=")
	return slices.ContainsFunc(names, func(n string) bool {
		prefix, wild := strings.CutSuffix(n, "*")
		return n == name || wild && strings.HasPrefix(name, prefix)
	})
}

// lastOfEach leaves one entry for each name, since programs disagree on which
// of two counts.
func lastOfEach(env []string) []string {
	place := make(map[string]int, len(env))
	var kept []string
	for _, entry := range env {
		name, _, _ := strings.Cut(entry, "=")
		if i, seen := place[name]; seen {
			kept[i] = entry
		} else {
			place[name] = len(kept)
			kept = append(kept, entry)
		}
	}
	return kept
}
