package local

import (
	"io"

	"dzplan/compiler/ir"
	"dzplan/runtime/internal/drivers"
	"dzplan/runtime/internal/perform"
)

// A Log names the files of one call or command. A path is "" if the file would
// be empty.
type Log struct {
	Try                   int
	Prompt, Reply, Stream string // of a call
	Stdout, Stderr        string // of a command
}

// Logs returns the logs of one instance of a stage, oldest first.
func (h *Host) Logs(id string, stage ir.Address) ([]Log, error) {
	f, err := h.existing(id)
	if err != nil {
		return nil, err
	}
	found, err := perform.Logs(f.dir, stage)
	logs := make([]Log, len(found))
	for i, log := range found {
		logs[i] = Log(log)
	}
	return logs, err
}

// NewTranscript returns a writer that takes a call's Stream and writes to w what the
// model said, which tools it called, and their results. Close it at the end of the
// stream. It returns nil for a protocol whose stream is plain text.
func NewTranscript(protocol string, w io.Writer) io.WriteCloser {
	return drivers.NewTranscript(protocol, w)
}
