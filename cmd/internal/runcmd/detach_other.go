//go:build !unix

package runcmd

import (
	"errors"
	"os"
	"os/exec"
)

var errNoSessions = errors.New("a detached run needs Linux or macOS; on Windows, use dzplan inside WSL")

func startSession(*exec.Cmd) error { return errNoSessions }
func inheritPipe(int) *os.File     { return nil }
func releaseStreams() error        { return errNoSessions }
