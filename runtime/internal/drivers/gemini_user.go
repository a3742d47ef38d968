package drivers

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/subosito/gotenv"

	"dzplan/runtime/backend"
	"dzplan/runtime/internal/fsutil"
)

var geminiEnv = vendorEnv{
	key: "GEMINI_API_KEY",
	tokens: `GOOGLE_API_KEY GOOGLE_CLOUD_ACCESS_TOKEN GOOGLE_GENAI_USE_VERTEXAI GOOGLE_GENAI_USE_GCA
		GEMINI_CLI_USE_COMPUTE_ADC`,
	configDir: "GEMINI_CLI_HOME",
	settings: `GOOGLE_GEMINI_BASE_URL GOOGLE_VERTEX_BASE_URL GOOGLE_GENAI_API_VERSION GOOGLE_CLOUD_PROJECT
		GOOGLE_CLOUD_PROJECT_ID GOOGLE_CLOUD_QUOTA_PROJECT GOOGLE_CLOUD_LOCATION GOOGLE_CLOUD_REGION
		GOOGLE_CLOUD_UNIVERSE_DOMAIN CODE_ASSIST_ENDPOINT CODE_ASSIST_API_VERSION GEMINI_MODEL
		GEMINI_API_KEY_AUTH_MECHANISM GEMINI_CLI_CUSTOM_HEADERS GEMINI_CLI_SYSTEM_SETTINGS_PATH
		GEMINI_CLI_SYSTEM_DEFAULTS_PATH GEMINI_CLI_TRUSTED_FOLDERS_PATH GEMINI_TELEMETRY_ENABLED
		GEMINI_FORCE_ENCRYPTED_FILE_STORAGE GEMINI_FORCE_FILE_STORAGE GEMINI_RESTRICTED_MODE CLOUD_SHELL
		GEMINI_SANDBOX GEMINI_SANDBOX_IMAGE GEMINI_SANDBOX_PROXY_COMMAND SEATBELT_PROFILE
		SANDBOX SANDBOX_ENV SANDBOX_FLAGS SANDBOX_MOUNTS SANDBOX_PORTS SANDBOX_SET_UID_GID`,
}

const (
	geminiKeyAuth     = "gemini-api-key"
	geminiVertexAuth  = "vertex-ai"
	geminiLoginAuth   = "oauth-personal"
	geminiComputeAuth = "compute-default-credentials"
)

// geminiUser is the configuration that the CLI would use on its own.
type geminiUser struct {
	home       string // holds .gemini
	env        env
	projectEnv env        // the project's .env file, which the CLI loads itself
	settings   jsonObject // the user's
	overriding jsonObject // the project's and the system's, which outrank those
	effective  jsonObject // all of them, merged
	auth       string     // the way of signing in; "" if there is none
	err        error      // the user's settings could not be read
}

// readGeminiUser reads the configuration for a call in a project's directory, or in none if that is "".
func readGeminiUser(s backend.Setup, project string) geminiUser {
	u := geminiUser{env: geminiEnv.environment(s), overriding: jsonObject{}}
	u.home = cmp.Or(u.env.get(geminiEnv.configDir), u.env.get("HOME"))
	u.settings, u.err = readSettings(filepath.Join(u.dir(), "settings.json"))

	// The CLI reports what is wrong with any of these files.
	read := func(path string) jsonObject {
		file, _ := readSettings(path)
		return file
	}
	systemDir := "/etc/gemini-cli"
	if runtime.GOOS == "darwin" {
		systemDir = "/Library/Application Support/GeminiCli"
	}
	system := cmp.Or(u.env.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH"), filepath.Join(systemDir, "settings.json"))
	defaults := cmp.Or(u.env.get("GEMINI_CLI_SYSTEM_DEFAULTS_PATH"), filepath.Join(filepath.Dir(system), "system-defaults.json"))
	trustsAll := u.settings.at("security", "folderTrust")["enabled"] == false
	if project != "" && (trustsAll || u.trusts(s.Root) || u.env.get("GEMINI_CLI_TRUST_WORKSPACE") == "true") {
		u.overriding = read(filepath.Join(project, ".gemini", "settings.json"))
		u.projectEnv = readDotEnv(ancestors(project)...)
	}
	u.overriding.merge(read(system))
	u.effective = read(defaults).merge(u.settings).merge(u.overriding)

	// The CLI would not find the user's .env file from the mirror, or as a reviewer.
	userEnv := slices.DeleteFunc(readDotEnv(u.home), func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		return cmp.Or(u.projectEnv.get(name), value) != value
	})
	s.Environ = append(userEnv, s.Environ...)
	u.env = geminiEnv.environment(s)

	selected, _ := u.effective.at("security", "auth")["selectedType"].(string)
	overridden, _ := u.overriding.at("security", "auth")["selectedType"].(string)
	switch {
	case s.Backend.KeyEnv != "" && overridden == "":
		u.auth = geminiKeyAuth
	case selected != "":
		u.auth = selected
	case u.variable("GOOGLE_GENAI_USE_GCA") == "true":
		u.auth = geminiLoginAuth
	case u.variable("GOOGLE_GENAI_USE_VERTEXAI") == "true":
		u.auth = geminiVertexAuth
	case u.variable(geminiEnv.key) != "":
		u.auth = geminiKeyAuth
	case u.variable("CLOUD_SHELL") == "true", u.variable("GEMINI_CLI_USE_COMPUTE_ADC") == "true":
		u.auth = geminiComputeAuth
	}
	var extra []string
	if u.auth == geminiVertexAuth || u.auth == geminiComputeAuth {
		extra = append(extra, "GOOGLE_APPLICATION_CREDENTIALS", "CLOUDSDK_CONFIG", "GCE_METADATA_HOST")
	}
	if u.sandbox() != "" {
		extra = append(extra, "DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_CONFIG", "CONTAINER_HOST")
	}
	u.env = geminiEnv.environment(s, extra...)
	return u
}

func (u geminiUser) dir() string { return filepath.Join(u.home, ".gemini") }

// variable returns a variable's value as the CLI will see it.
func (u geminiUser) variable(name string) string {
	return cmp.Or(u.env.get(name), u.projectEnv.get(name))
}

// readDotEnv reads the first .env file that the CLI would find in the directories.
func readDotEnv(dirs ...string) env {
	for _, dir := range dirs {
		for _, path := range []string{filepath.Join(dir, ".gemini", ".env"), filepath.Join(dir, ".env")} {
			data, err := os.ReadFile(path)
			if err != nil {
				continue
			}
			values := gotenv.Parse(bytes.NewReader(data))
			var e env
			for _, name := range slices.Sorted(maps.Keys(values)) {
				e = append(e, name+"="+values[name])
			}
			return e
		}
	}
	return nil
}

// credential counts a call as metered unless it is known not to be.
func (u geminiUser) credential(s backend.Setup) (name string, metered bool) {
	switch u.auth {
	case "":
		return "", true
	case geminiLoginAuth:
		return "Gemini CLI's Google login", false
	case geminiKeyAuth:
		return cmp.Or(geminiEnv.keyName(s, u.env.first(geminiEnv.key)), "Gemini CLI's stored API key"), true
	case geminiVertexAuth:
		return "Google Vertex AI", true
	}
	return u.auth + " in Gemini CLI's settings", true
}

// lacksLogin reports whether the CLI surely has no way to sign in.
func (u geminiUser) lacksLogin(root string) bool {
	switch u.auth {
	case "":
		// The CLI takes a key even from a project that it distrusts.
		return u.variable("GOOGLE_GEMINI_BASE_URL") == "" && readDotEnv(ancestors(root)...).get(geminiEnv.key) == ""
	case geminiLoginAuth:
		elsewhere := slices.Concat(u.projectEnv, u.env).first(
			"GOOGLE_CLOUD_ACCESS_TOKEN", "GOOGLE_APPLICATION_CREDENTIALS", "GEMINI_FORCE_ENCRYPTED_FILE_STORAGE")
		return elsewhere == "" && !fsutil.TargetExists(filepath.Join(u.dir(), "oauth_creds.json"))
	}
	return false
}

// notices name the settings that a call was not given, if they choose its provider or its sandbox.
func (u geminiUser) notices(req backend.Request) []string {
	if !isReview(req) {
		const trust = "GEMINI_CLI_TRUST_WORKSPACE"
		if value := env(req.Environ).get(trust); value != "" && u.env.get(trust) == "" {
			return []string{trust + " is withheld; Gemini CLI's trustedFolders.json decides whether the project's settings load"}
		}
		return nil
	}
	project := readGeminiUser(req.Setup, req.Root)
	var differences []string
	if project.auth != u.auth {
		differences = append(differences, "the sign-in method "+project.auth)
	}
	if project.sandbox() != u.sandbox() {
		differences = append(differences, "a sandbox")
	}
	for _, name := range []string{"GOOGLE_GEMINI_BASE_URL", "GOOGLE_VERTEX_BASE_URL", "CODE_ASSIST_ENDPOINT"} {
		if project.variable(name) != u.variable(name) {
			differences = append(differences, name)
		}
	}
	if differences == nil {
		return nil
	}
	return []string{"a reviewer does not load the project's Gemini settings, which choose " +
		strings.Join(differences, " and ") + "; set that in " + u.dir() + " or in the environment"}
}

// policies returns where the user's own rules for tools are.
func (u geminiUser) policies() []string {
	var paths []string
	listed, _ := u.settings["policyPaths"].([]any)
	for _, entry := range listed {
		if path, ok := entry.(string); ok {
			paths = append(paths, expandHome(u.home, path))
		}
	}
	if paths == nil {
		return []string{filepath.Join(u.dir(), "policies")}
	}
	return paths
}

// readSettings reads one of Gemini CLI's settings files. The result is never nil.
func readSettings(path string) (jsonObject, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return jsonObject{}, nil
	}
	var settings jsonObject
	if err == nil {
		settings, err = decodeJSONObject(string(withoutBOM(data)))
	}
	if err != nil {
		return jsonObject{}, fmt.Errorf("cannot read Gemini CLI's settings in %s: %w", path, err)
	}
	return settings, nil
}
