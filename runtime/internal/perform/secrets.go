package perform

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/internal/vendors"
	"dzplan/runtime/internal/effect"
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
func (cfg *Config) Screen() snapshot.SecretFilter { return newKnownSecrets(*cfg).screen(cfg.Program) }

// Screen is [Config.Screen] with the outputs of the sensitive commands that have run here.
func (p *Performer) Screen() snapshot.SecretFilter { return p.secrets.screen(p.cfg.Program) }

// knownSecrets are the secrets of a run that this process has. They grow with each sensitive command.
type knownSecrets struct {
	salt string

	mu       sync.Mutex
	byName   map[string]string // the secret inputs and sensitive outputs
	named    redact.Set        // those
	all      redact.Set        // those and the credentials
	revealer *strings.Replacer

	obtaining sync.Mutex // so that parallel stages run a source once
}

func newKnownSecrets(cfg Config) *knownSecrets {
	s := &knownSecrets{salt: cfg.Salt, byName: map[string]string{}, all: runSecrets(cfg), revealer: strings.NewReplacer()}
	for name, secret := range cfg.Secrets {
		s.add(name, secret)
	}
	return s
}

func (s *knownSecrets) add(name, secret string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.byName[name] = secret
	s.named = s.named.With(secret)
	s.all = s.all.With(secret)
	s.revealer = effect.Revealer(s.salt, s.byName)
}

func (s *knownSecrets) has(name string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, ok := s.byName[name]
	return ok
}

func (s *knownSecrets) redactor() redact.Set {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.all
}

// redactorWith returns a function like redactor whose sets have some further secrets.
func (s *knownSecrets) redactorWith(further []string) func() redact.Set {
	var set redact.Set
	known := -1 // len(s.byName) when set was made
	return func() redact.Set {
		s.mu.Lock()
		defer s.mu.Unlock()
		if known != len(s.byName) {
			known = len(s.byName)
			set = s.all.With(further...)
		}
		return set
	}
}

// reveal replaces the references in a text with their secrets.
func (s *knownSecrets) reveal(text string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.revealer.Replace(text)
}

func (s *knownSecrets) screen(program *ir.Program) snapshot.SecretFilter {
	contains := func(text []byte) bool { return s.redactor().String(string(text)) != string(text) }
	return snapshot.SecretFilter{Allow: program.AllowSecrets, Contains: contains}
}

// test returns a test of whether a text holds a secret input or a sensitive output, or nil if the run has neither.
func (s *knownSecrets) test(program *ir.Program) func([]byte) bool {
	needed := len(s.byName) > 0
	program.Plan.Body.Walk(func(stage *ir.Stage) { needed = needed || stage.Flag(kind.AttrSensitive) })
	if !needed {
		return nil
	}
	return func(text []byte) bool {
		s.mu.Lock()
		named := s.named
		s.mu.Unlock()
		return named.Matches(text)
	}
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
