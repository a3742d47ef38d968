package limitfile

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/runtime/backend"
	"dzplan/runtime/internal/retry"
	"dzplan/test/testenv"
)

var (
	noon    = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	refusal = backend.Reply{Fault: &backend.Fault{Class: backend.UsageLimit, Detail: "key sk-secret is spent"}}
)

func read(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func TestVersion1(t *testing.T) {
	const fixture, account = "testdata/limits-1.json", "0123456789abcdef"
	limits := Read(fixture)[account]
	assert.Equal(t, retry.AtLimit, limits.Demotion("opus", noon).Level)
	assert.Equal(t, retry.NearLimit, limits.Demotion("sonnet", noon).Level)
	assert.Equal(t, retry.NearLimit, limits.Demotion("opus", noon.Add(time.Hour)).Level)
	assert.Zero(t, limits.Demotion("opus", noon.Add(3*time.Hour)))

	path := Path([]string{"HOME=" + t.TempDir()})
	require.NoError(t, Record(t.Context(), path, account, "opus", backend.Reply{
		Fault:  &backend.Fault{Class: backend.UsageLimit, Detail: "key sk-secret is spent", OneModel: true},
		Quotas: []backend.Quota{{Name: "five_hour", Used: 0.93, ResetsAt: noon.Add(3 * time.Hour)}, {Name: "seven_day", Used: 0.9}},
	}, noon))
	assert.Equal(t, read(t, fixture), read(t, path))

	good := backend.Reply{Quotas: []backend.Quota{{Name: "five_hour", Used: 0.1}}}
	require.NoError(t, Record(t.Context(), path, account, "opus", good, noon))
	assert.Empty(t, Read(path))
}

func TestDamagedAndLaterFiles(t *testing.T) {
	path := filepath.Join(t.TempDir(), "limits.json")
	for _, damaged := range []string{"", "\x00", "null", "[]", `{"version": 1, "accou`, `{"version": 1, "accounts": {"a": [{"until": 3}]}}`} {
		testenv.WriteFile(t, path, damaged)
		assert.Empty(t, Read(path))
		require.NoError(t, Record(t.Context(), path, "a", "", refusal, noon))
		assert.Len(t, Read(path)["a"], 1)
	}
	const later = `{"version": 2, "accounts": []}`
	testenv.WriteFile(t, path, later)
	require.Error(t, Record(t.Context(), path, "a", "", refusal, noon))
	assert.Equal(t, later, read(t, path))
}

func TestAFileOverTheSizeLimitCountsAsEmpty(t *testing.T) {
	path := filepath.Join(t.TempDir(), "limits.json")
	fixture := strings.TrimSpace(read(t, "testdata/limits-1.json"))
	for size, accounts := range map[int]int{maxSize: 1, maxSize + 1: 0} {
		testenv.WriteFile(t, path, strings.Repeat(" ", size-len(fixture))+fixture)
		assert.Len(t, Read(path), accounts)
	}
}

func TestConcurrentWritersLoseNothing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "limits.json")
	var writers sync.WaitGroup
	for i := range 16 {
		writers.Go(func() { assert.NoError(t, Record(t.Context(), path, strconv.Itoa(i), "", refusal, noon)) })
	}
	writers.Wait()
	assert.Len(t, Read(path), 16)
}
