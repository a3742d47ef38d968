//go:build !linux && !darwin

package proc

import (
	"context"
	"errors"
	"os"
	"syscall"

	"dzplan/runtime/internal/proc/reaper"
)

var errPlatform = errors.New("running programs needs Linux or macOS; on Windows, use WSL")

type reaperHandle struct{}

func spawnReaper(*os.File) (*reaperHandle, error)                           { return nil, errPlatform }
func (*reaperHandle) start(reaper.Request, *streams) (syscall.Errno, error) { return 0, errPlatform }
func (*reaperHandle) wait(context.Context, *streams) (reaper.Report, error) {
	return reaper.Report{}, errPlatform
}
func (*reaperHandle) usable() bool              { return false }
func (*reaperHandle) close()                    {}
func tryLock(*os.File) (bool, error)            { return false, errPlatform }
func newOutputPipe() (pipe, error)              { return pipe{}, errPlatform }
func readable([]*os.File, bool) ([]bool, error) { return nil, errPlatform }
