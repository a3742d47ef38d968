//go:build !linux && !darwin

package proc

import (
	"context"
	"errors"
	"os"
	"syscall"
)

var errPlatform = errors.New("running programs needs Linux or macOS; on Windows, use WSL")

type reaper struct{}

func spawnReaper(*os.File) (*reaper, error)                       { return nil, errPlatform }
func (*reaper) start(request, [3]*os.File) (syscall.Errno, error) { return 0, errPlatform }
func (*reaper) wait(context.Context) (report, error)              { return report{}, errPlatform }
func (*reaper) usable() bool                                      { return false }
func (*reaper) close()                                            {}
func tryLock(*os.File) (bool, error)                              { return false, errPlatform }
func readNow(uintptr, []byte) int                                 { return 0 }
func infoOf(int) (processInfo, error)                             { return processInfo{}, errPlatform }
