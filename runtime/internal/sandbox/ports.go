package sandbox

// The kernel refuses a connection to a closed port of the sandbox's loopback, and tells
// nobody else. So such a port is found in the error that the program prints.

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"dzplan/internal/allowlist"
)

// errorWidth is how far from its words an error may name the address, in bytes.
const errorWidth = 250

var connectionErrors = []string{"efused", "ECONNREFUSED", "to connect", "not connect"}

var loopbackAddress = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:localhost|127\.0\.0\.1|::1)(?:\]?:|\W{1,4}port\W)(\d{1,5})\D`)
})

// Watch returns a writer that passes a process's output on to w. If the output says that the process could
// not connect to a port of localhost, and the host listens there, that port counts as refused.
func (s *Sandbox) Watch(w io.Writer) io.Writer {
	if w == nil {
		return nil
	}
	return &portWatcher{Writer: w, network: s.network, seen: map[int]bool{}}
}

type portWatcher struct {
	io.Writer
	network *network

	mu     sync.Mutex
	recent []byte // since an error may come in two writes
	seen   map[int]bool
}

func (w *portWatcher) Write(p []byte) (int, error) {
	w.scan(p)
	return w.Writer.Write(p)
}

func (w *portWatcher) scan(p []byte) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.recent = append(w.recent, p...)
	for _, port := range unreachablePorts(w.recent) {
		if !w.seen[port] && !w.network.isOpen(port) && hostListensOn(port) {
			w.network.noteRefusal("localhost:" + strconv.Itoa(port))
		}
		w.seen[port] = true
	}
	w.recent = slices.Delete(w.recent, 0, max(len(w.recent)-errorWidth, 0))
}

// unreachablePorts returns the ports of localhost that are named in a line with a connection error.
func unreachablePorts(text []byte) (ports []int) {
	for _, words := range connectionErrors {
		for at := 0; ; at += len(words) {
			i := bytes.Index(text[at:], []byte(words))
			if i < 0 {
				break
			}
			at += i
			start := max(at-errorWidth, 0)
			start += bytes.LastIndexByte(text[start:at], '\n') + 1
			end := min(at+errorWidth, len(text))
			if i := bytes.IndexByte(text[at:end], '\n'); i >= 0 {
				end = at + i + 1
			}
			for _, match := range loopbackAddress().FindAllSubmatch(text[start:end], -1) {
				port, _ := strconv.Atoi(string(match[1])) // it has only digits
				ports = append(ports, port)
			}
		}
	}
	return ports
}

// isOpen reports whether a port of the sandbox's loopback leads to the host's, or the reverse.
func (n *network) isOpen(port int) bool {
	return slices.Contains(n.published, port) || slices.ContainsFunc(n.forwarded, func(h allowlist.Host) bool { return h.Port == port })
}

// hostListensOn reads the kernel's tables, since a connection could disturb a server that the stage may not use.
func hostListensOn(port int) bool {
	const listening = "0A"
	suffix := fmt.Sprintf(":%04X", port)
	for _, table := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		text, _ := os.ReadFile(table) // a machine may have no IPv6
		for line := range strings.Lines(string(text)) {
			if fields := strings.Fields(line); len(fields) > 3 && fields[3] == listening && strings.HasSuffix(fields[1], suffix) {
				return true
			}
		}
	}
	return false
}
