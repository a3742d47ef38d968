//go:build linux || darwin

package bench

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"dzplan/test/testenv"
)

func randomBytes(seed byte, n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data) // it cannot fail
	return data
}

// lockFile returns 1.8 MB in which every entry has what a credential's rule looks for.
func lockFile() string {
	names := strings.Fields("api key token auth util core a b c d")
	var text strings.Builder
	const entries, digestSize = 7200, 64
	digests := randomBytes(0, entries*digestSize)
	for i := range entries {
		fmt.Fprintf(&text, `    "node_modules/pkg-%s%d": {
      "version": "1.2.3",
      "resolved": "https://packages.example.invalid/pkg%[2]d/-/pkg-1.2.3.tgz",
      "integrity": "sha512-%s"
    },
`, names[i%len(names)], i, base64.StdEncoding.EncodeToString(digests[i*digestSize:][:digestSize]))
	}
	return text.String()
}

// The cost of capturing a change is the difference between a workspace that makes it and one that
// changes a small file. Each turn makes new content, so that neither side finds it already stored.
func BenchmarkCaptureAgainstGit(tb *testing.B) {
	for _, c := range []struct {
		name, file string
		turns      int
		content    func(turn byte) string
	}{
		{"lock-file", "package-lock.json", 7, func(turn byte) string { return fmt.Sprintln(lockFile(), turn) }},
		{"binary", "blob.dat", 3, func(turn byte) string { return string(randomBytes(turn, 20<<20)) }},
	} {
		tb.Run(c.name, func(tb *testing.B) {
			b := newBench(tb)
			git := testenv.Tool(tb, "git")
			b.write("package-lock.json", lockFile())
			b.write("p.plan.hcl", `plan "capture" {}
input "from" { type = string }
input "to" { type = string }
workspace "w" {
  exec "change" { command = ["mv", input.from, input.to] }
}
`)
			b.exits(0, git, "add", "--all")
			b.exits(0, git, "commit", "--quiet", "--message", "Start")
			var turn byte
			source := filepath.Join(tb.TempDir(), "new")
			capture := func(file string, content func(byte) string) func() time.Duration {
				return func() time.Duration {
					turn++
					require.NoError(b, os.WriteFile(source, []byte(content(turn)), 0o644))
					return b.exits(0, b.dzplan, "run", "p.plan.hcl", "--arg", "from="+source, "--arg", "to="+file)
				}
			}
			withGit := func() time.Duration {
				turn++
				b.write(c.file, c.content(turn))
				took := b.exits(0, git, "add", c.file) + b.exits(0, git, "diff", "--cached", "--binary")
				b.exits(0, git, "reset", "--quiet", "--hard")
				return took
			}
			ms := medians(c.turns, capture(c.file, c.content), capture("small.txt", func(turn byte) string { return fmt.Sprintln(turn) }), withGit)
			report(tb, ms[0]-ms[1], ms[2]).target(3)
		})
	}
}
