package mcpcmd

import (
	"fmt"
	"strings"

	"dzplan/internal/safetext"
)

// keptBytes is how much is kept of each end of a stream.
const keptBytes = 8 << 10

// An output is a writer that keeps only the start and the end of a long text.
type output struct {
	head, tail []byte
	dropped    int
}

func (o *output) Write(p []byte) (int, error) {
	n := min(len(p), keptBytes-len(o.head))
	o.head = append(o.head, p[:n]...)
	o.tail = append(o.tail, p[n:]...)
	if extra := len(o.tail) - keptBytes; extra > 0 {
		o.tail = o.tail[extra:]
		o.dropped += extra
	}
	return len(p), nil
}

func (o *output) String() string {
	gap := ""
	if o.dropped > 0 {
		gap = fmt.Sprintf("\n[%d bytes left out; ask for less, such as one file, stage or part]\n", o.dropped)
	}
	text := strings.ToValidUTF8(string(o.head)+gap+string(o.tail), "")
	return strings.Trim(safetext.Block(text), "\n")
}
