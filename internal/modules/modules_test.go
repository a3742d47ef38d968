package modules

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var validSources = map[string]Source{
	"git::https://example.com/a/b.git//x/p.plan.hcl?ref=v1.2": {Module{"https://example.com/a/b.git", "v1.2"}, "x/p.plan.hcl"},
	"git::ssh://git@example.com:22/b//p.hcl?ref=team/x":       {Module{"ssh://git@example.com:22/b", "team/x"}, "p.hcl"},
	"git::git@example.com:a/b.git//./p.hcl":                   {Module{"git@example.com:a/b.git", ""}, "p.hcl"},
	"git::file:///srv/b.git//p.hcl?ref=main":                  {Module{"file:///srv/b.git", "main"}, "p.hcl"},
	"git::../my plans/é.git//é p.hcl?ref=é":                   {Module{"../my plans/é.git", "é"}, "é p.hcl"},
}

var invalidSources = map[string]string{
	"git::https://example.com/b.git?ref=v1":              "names no file",
	"git::https://example.com/b.git//../p.hcl":           "not a path inside",
	"git::https://example.com/b.git///etc/p.hcl":         "not a path inside",
	"git::https://example.com/b.git//p.hcl?depth=1":      "only ?ref=REF",
	"git::https://example.com/b.git//p.hcl?ref=a&key=b":  "only ?ref=REF",
	"git::https://example.com/b.git//p.hcl?ref=--all":    "not the name of a tag",
	"git::https://example.com/b.git//p.hcl?ref=a:b":      "not the name of a tag",
	"git::https://example.com/b.git//p.hcl?ref=v*":       "not the name of a tag",
	"git::https://me:hidden@example.com/b.git//p.hcl":    "password or token",
	"git::https://hidden@example.com/b.git//p.hcl":       "password or token",
	"git::ssh://me:hidden@example.com/b.git//p.hcl":      "password or token",
	"git::https://me:hid/den@example.com/b.git//p.hcl":   "malformed",
	"git::me:hidden@example.com:b.git//p.hcl":            "its URL is not",
	"git::--upload-pack=program//p.hcl":                  "its URL is not",
	"git::ext::program//p.hcl":                           "its URL is not",
	"git::example.com/b//p.hcl":                          "its URL is not",
	"git::ext://program//p.hcl":                          "the scheme ext://",
	"git::ssh://-oOption=x/b//p.hcl":                     "no valid host",
	"git::https://example.com/b\x1b[2J.git//p.hcl?ref=a": "not allowed",
}

func TestParseSource(t *testing.T) {
	for text, want := range validSources {
		got, err := ParseSource(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, got)
	}
	for text, want := range invalidSources {
		_, err := ParseSource(text)
		require.ErrorContains(t, err, want, text)
		assert.NotContains(t, err.Error(), "hid")
	}
}

func TestASourceMayHave2048Bytes(t *testing.T) {
	for _, form := range []string{"git::https://example.com/*//p", "git::./b//*", "git::./b//p?ref=*"} {
		longest := strings.Repeat("x", 2048-len(form)+1)
		_, err := ParseSource(strings.Replace(form, "*", longest, 1))
		require.NoError(t, err, form)
		_, err = ParseSource(strings.Replace(form, "*", longest+"x", 1))
		assert.ErrorContains(t, err, "limit of 2048 bytes", form)
	}
}

func FuzzSource(f *testing.F) {
	for text := range validSources {
		f.Add(text)
	}
	for text := range invalidSources {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		// Minimising an input takes time quadratic in its length, so one near the limit would use up the run.
		s, err := ParseSource(text[:min(len(text), 120)])
		if err != nil {
			return
		}
		assert.NotRegexp(t, `^(-|[A-Za-z0-9+.-]*::)`, s.URL)
		assert.NotRegexp(t, `^[-+]|[:*^ ]`, s.Ref)
		assert.True(t, filepath.IsLocal(s.Path), s.Path)

		commit := strings.Repeat("a", 40)
		if IsCommit(s.Ref) {
			commit = s.Ref
		}
		pin := Pin{Module: s.Module, Commit: commit, Digest: "sha256:" + strings.Repeat("b", 64)}
		data, err := Lock{s.Module: pin}.Encode()
		require.NoError(t, err)
		lock, err := ParseLock(data)
		require.NoError(t, err)
		assert.Equal(t, pin, lock[s.Module])
	})
}

func fixture(t testing.TB) []byte {
	data, err := os.ReadFile("testdata/dzplan.lock")
	require.NoError(t, err)
	return data
}

func TestTheFirstLockFormatStillVerifiesItsFiles(t *testing.T) {
	lock, err := ParseLock(fixture(t))
	require.NoError(t, err)
	encoded, err := lock.Encode()
	require.NoError(t, err)
	assert.Equal(t, string(fixture(t)), string(encoded))

	root := t.TempDir()
	pin := lock[Module{"https://example.com/team/plans.git", "v1"}]
	require.ErrorIs(t, pin.Verify(root), ErrNotFetched)
	dir := pin.Dir(root)
	require.NoError(t, os.MkdirAll(filepath.Join(dir, "sub"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "a.txt"), []byte("a\n"), 0o600))
	require.ErrorIs(t, pin.Verify(root), ErrAltered)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "sub", "b.txt"), []byte("b\n"), 0o600))
	require.NoError(t, pin.Verify(root))

	require.NoError(t, os.Rename(filepath.Join(dir, "a.txt"), filepath.Join(root, "a.txt")))
	require.NoError(t, os.Symlink(filepath.Join(root, "a.txt"), filepath.Join(dir, "a.txt")))
	require.ErrorIs(t, pin.Verify(root), ErrAltered)
}

func TestParseLock(t *testing.T) {
	text := string(fixture(t))
	lock, err := ParseLock([]byte("\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n")))
	require.NoError(t, err)
	assert.Len(t, lock, 2)

	for _, c := range []struct{ old, new, want string }{
		{"lock/1", "lock/2", "a newer dzplan"},
		{`  "modules"`, "<<<<<<< HEAD\n", "line 3 is not JSON"},
		{"89abcdef", "../../..", "module 1 is not valid: its commit"},
		{"sha256:e3", "md5:e3", "module 1 is not valid: its digest"},
		{"git@example.com:", "ext::", "module 1 is not valid: its URL"},
		{`"git@example.com:team/rules.git"`, `"https://example.com/team/plans.git", "ref": "v1"`, "twice"},
		{"team/rules", strings.Repeat("x", 2048), "limit of 2048 bytes"},
		{"{", strings.Repeat(" ", maxLockSize) + "{", "limit of 1 MiB"},
	} {
		_, err := ParseLock([]byte(strings.Replace(text, c.old, c.new, 1)))
		assert.ErrorContains(t, err, c.want)
	}
}

func TestALockThatCouldNotBeReadIsNotWritten(t *testing.T) {
	m := Module{URL: strings.Repeat("x", maxLockSize)}
	_, err := Lock{m: {Module: m}}.Encode()
	assert.ErrorContains(t, err, "limit of 1 MiB")
}

func TestDigestStopsAtTheSizeLimit(t *testing.T) {
	dir := t.TempDir()
	file := filepath.Join(dir, "large")
	require.NoError(t, os.WriteFile(file, nil, 0o600))
	require.NoError(t, os.Truncate(file, MaxBytes+1))
	_, err := Digest(dir)
	assert.ErrorContains(t, err, "limit of 64 MiB")
}

func FuzzLock(f *testing.F) {
	f.Add(fixture(f))
	f.Add(bytes.ReplaceAll(fixture(f), []byte("plans.git"), []byte("..")))
	f.Add([]byte(`{"schema": "dzplan-lock/1", "modules": [null]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		lock, err := ParseLock(data)
		if err != nil {
			return
		}
		for _, pin := range lock {
			assert.Equal(t, CacheDir("root"), filepath.Dir(pin.Dir("root")))
		}
		if encoded, err := lock.Encode(); err == nil {
			again, err := ParseLock(encoded)
			require.NoError(t, err)
			assert.Equal(t, lock, again)
		}
	})
}
