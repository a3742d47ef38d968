package excerpt

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const limit = 16 << 10

func failures(t *testing.T, text string, limit int64) string {
	t.Helper()
	got, err := Failures(strings.NewReader(text), limit)
	require.NoError(t, err)
	return got
}

func TestAFailureAmongPassesIsKept(t *testing.T) {
	for name, runner := range map[string]struct{ pass, failure string }{
		"go":     {"=== RUN   TestError\n--- PASS: TestFAILover (0.00s)\n", "    a_test.go:9: got 1\n--- FAIL: TestA (0.00s)\n"},
		"pytest": {"t.py::test_ERROR PASSED\n", "    assert f() == 2\nE   assert 1 == 2\n\nt.py:4: in test_f\n"},
		"jest":   {"  ✓ shows Error: none\n", "  ● sum › adds\n\n    Expected: 3\n    Received: 4\n"},
		"cargo":  {"test a::error ... ok\n", "thread 'b' panicked at src/lib.rs:4:5:\n  left: 1\n right: 2\n"},
		"tap":    {"ok 1 - nothing failed\n", "not ok 2 - adds\n  expected: 3\n"},
		"cc":     {"compiling a file\n", "a.c:3:1: error: expected ';'\n    3 | }\n"},
		"noisy":  {"ERROR an expected error was logged\n", "FAIL: test_a\nwant 2\n"},
	} {
		passes := strings.Repeat(runner.pass, 3000)
		got := failures(t, passes+runner.failure+passes+"the summary\n", limit)
		assert.Contains(t, got, runner.failure, name)
		assert.True(t, strings.HasSuffix(got, runner.pass+"the summary\n"), name)
	}
}

func TestEachOfManyFailuresIsNamed(t *testing.T) {
	var text strings.Builder
	for i := range 100 {
		fmt.Fprintf(&text, "--- FAIL: Test%d\n%s", i, strings.Repeat("some detail\n", 500))
	}
	assert.Equal(t, 100, strings.Count(failures(t, text.String(), limit), "--- FAIL"))
}

func TestAnExcerptIsOrderedPartsOfItsOutputWithinTheLimit(t *testing.T) {
	pieces := []string{"FAIL", "error:", "\n", "\n", "\n", "  ", "ok ", "a line", strings.Repeat("x", 900)}
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 0))
		var b strings.Builder
		for range r.IntN(400) {
			b.WriteString(pieces[r.IntN(len(pieces))])
		}
		text := b.String()
		size := 100 + r.Int64N(8000)
		got := failures(t, text, size)
		require.True(t, utf8.ValidString(got))
		require.LessOrEqual(t, len(got), int(size)+2*len(earlierLeftOut)+strings.Count(got, leftOut), "seed %d", seed)
		if int64(len(text)) <= size {
			require.Equal(t, text, got, "seed %d", seed)
		}
		parts := strings.Split(strings.TrimPrefix(got, earlierLeftOut), leftOut)
		require.True(t, strings.HasSuffix(text, parts[len(parts)-1]), "seed %d", seed)
		for _, part := range parts {
			var found bool
			_, text, found = strings.Cut(text, strings.TrimSuffix(part, "\n"))
			require.True(t, found, "seed %d", seed)
		}
	}
}
