package allowlist

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCoversHost(t *testing.T) {
	for _, c := range []struct {
		entry, host string
		want        bool
	}{
		{"example.com", "Example.COM.:443", true},
		{"example.com", "api.example.com", false},
		{"example.com:443", "example.com:22", false},
		{"example.com:443", "example.com", false},
		{"*.example.com", "a.b.example.com:443", true},
		{"*.example.com", "*.b.example.com", true},
		{"*.example.com", "example.com", false},
		{"*.example.com", "badexample.com", false},
		{"*.example.com", "*", false},
		{"*", "*.example.com", true},
		{"*", "localhost:80", false},
		{"*", "[::ffff:127.0.0.1]:80", false},
		{"*", "0.0.0.0:80", false},
		{"localhost:80", "localhost:81", false},
		{"2001:db8::1", "[2001:DB8:0::1]:443", true},
	} {
		assert.Equal(t, c.want, CoversHost([]string{c.entry}, c.host), "%s covers %s", c.entry, c.host)
	}
}

func TestCoversPath(t *testing.T) {
	for _, c := range []struct {
		entry, path string
		want        bool
	}{
		{"~/.cache", "~/.cache/tool/", true},
		{"~/.cache", "~/.cache2", false},
		{"~/.cache", "~", false},
		{"~", "~/.cache", true},
		{".", "build", true},
		{".", "~/.ssh", false},
		{"./~", "~/.ssh", false},
		{"build", "/build", false},
		{"/", "~/.cache", true},
	} {
		assert.Equal(t, c.want, CoversPath([]string{c.entry}, c.path), "%s covers %s", c.entry, c.path)
	}
}

func FuzzParseHost(f *testing.F) {
	for _, seed := range []string{"*", "*.a.b:1", "[::1]:80", "https://a/", "a:0", "localhost", "a..b", "a b", "\x1b[2J", "a/b.c"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, entry string) {
		if h, err := ParseHost(entry); err == nil {
			again, err := ParseHost(h.String())
			require.NoError(t, err)
			assert.Equal(t, h, again)
			assert.Regexp(t, `^[-a-z0-9_.:*]+$`, h.Name)
		}
	})
}
