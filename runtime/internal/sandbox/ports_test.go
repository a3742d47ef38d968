package sandbox

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

var connectionErrorSamples = []string{
	"curl: (7) Failed to connect to localhost port 5432 after 0 ms: Couldn't connect to server\n",
	"dial tcp [::1]:5432: connect: connection refused\n",
	"Error: connect ECONNREFUSED 127.0.0.1:5432\n",
	`psql: error: connection to server at "localhost" (127.0.0.1), port 5432 failed: Connection refused`,
	"HTTPConnectionPool(host='localhost', port=5432): Max retries exceeded ([Errno 111] Connection refused)",
	`{"output":"Could not connect to Redis at 127.0.0.1:5432\n"}`,
}

func TestUnreachablePorts(t *testing.T) {
	for _, text := range connectionErrorSamples {
		assert.Contains(t, unreachablePorts([]byte(text)), 5432, text)
	}
	assert.Empty(t, unreachablePorts([]byte("listening on localhost:5432\nthe login was refused\n")))
	assert.Empty(t, unreachablePorts([]byte("Failed to connect to localhost port 54")), "the rest may follow")
}

func FuzzUnreachablePorts(f *testing.F) {
	for _, text := range connectionErrorSamples {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, port := range unreachablePorts([]byte(text)) {
			assert.Less(t, port, 100_000)
		}
	})
}
