package local

import (
	"dzplan/compiler/ir"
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
