package perform

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"dzplan/internal/vendors"
	"dzplan/runtime/internal/proc"
	"dzplan/runtime/internal/redact"
	"dzplan/runtime/internal/snapshot"
)

// minCredential keeps placeholders such as "none" from being cut out of all
// output. A secret input is redacted however short it is.
const minCredential = 8

// runSecrets returns the secret inputs, and every credential that a backend
// may be given.
func runSecrets(cfg Config) redact.Set {
	secrets := slices.Collect(maps.Values(cfg.Secrets))
	secrets = append(secrets, credentials(proc.BaseEnv(cfg.Environ, vendors.Variables()...))...)
	for _, b := range cfg.Program.Backends {
		env := append(proc.BaseEnv(cfg.Environ, b.PassEnv...), "URL="+b.URL)
		if b.KeyEnv != "" {
			env = append(env, "KEY="+proc.Getenv(cfg.Environ, b.KeyEnv))
		}
		for name, value := range b.Env {
			env = append(env, name+"="+value)
		}
		secrets = append(secrets, credentials(env)...)
	}
	for _, s := range cfg.Program.MCP {
		env := slices.Concat(proc.BaseEnv(cfg.Environ, s.PassEnv...), assignments(s.Env), []string{"URL=" + s.URL})
		secrets = append(secrets, credentials(env)...)
	}
	return redact.Set{}.With(secrets...)
}

// Screen returns the test of what may leave this machine.
func (cfg *Config) Screen() snapshot.SecretFilter {
	secrets := runSecrets(*cfg)
	contains := func(text []byte) bool { return secrets.String(string(text)) != string(text) }
	return snapshot.SecretFilter{Allow: cfg.Program.AllowSecrets, Contains: contains}
}

// credentials returns the values in an environment that look like credentials.
func credentials(env []string) []string {
	var found []string
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		if !proc.CredentialName(name) || isFile(value) {
			value = proc.URLCredential(value)
		}
		if len(value) >= minCredential {
			found = append(found, value)
		}
	}
	return found
}

// isFile reports whether a value is the path of a file, and so not itself a credential.
func isFile(value string) bool {
	_, err := os.Lstat(value)
	return err == nil && filepath.IsAbs(value)
}

// secretInputTest returns a test of whether a text holds a secret input, or nil if there is none.
func secretInputTest(cfg Config) func([]byte) bool {
	if len(cfg.Secrets) == 0 {
		return nil
	}
	return redact.Set{}.With(slices.Collect(maps.Values(cfg.Secrets))...).Matches
}
