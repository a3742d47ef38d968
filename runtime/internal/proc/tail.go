package proc

import (
	"strings"
	"sync"
)

// MaxTail is how much of a program's output is enough to explain its failure.
const MaxTail = 16 << 10

// A Tail is a writer that keeps the last [MaxTail] bytes. It is safe for concurrent use.
type Tail struct {
	mu   sync.Mutex
	kept []byte
}

func (t *Tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.kept = append(t.kept, p[max(0, len(p)-MaxTail):]...)
	t.kept = t.kept[max(0, len(t.kept)-MaxTail):]
	return len(p), nil
}

// String leaves out what is not UTF-8.
func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.ToValidUTF8(string(t.kept), "")
}
