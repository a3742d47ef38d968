// Package reaper is the reaper process of package proc, and the messages that it exchanges with its parent.
//
// Each run and each sandbox starts a new reaper, which takes over during package initialisation. Go initialises
// a package as soon as its imports are ready, so on Linux this one imports little beyond os. With fmt
// or strings it would wait for many of the program's other packages, for milliseconds.
package reaper

// A message is a list of fields, each of which ends with a NUL. No path, argument or variable can hold one.

import (
	"errors"
	"slices"
	"strconv"
	"syscall"
	"time"
)

// Name is a reaper's argv[0], which ps shows. It does not contain
// "dzplan", so that killing dzplan by name leaves the reapers to clean up.
const Name = "dz-guardian"

// The descriptors that a reaper inherits.
const (
	RequestFD = 3
	ReportFD  = 4
	LockFD    = 5
)

// A Request tells a reaper to start a child, or with Stop, to stop it.
type Request struct {
	Path, Dir   string
	Argv, Env   []string
	Streams     [3]bool // the files that come with it; the rest are the null device
	Grace       time.Duration
	KeepOrphans bool
	Stop        bool
}

// A Report is a reaper's answer: one when it is ready, one when a child has
// started or could not, and one when the child and its descendants are gone.
type Report struct {
	Errno       syscall.Errno
	Pid         int
	Exit        Exit
	OrphansKept bool // descendants are still running, and another report will follow
	Exiting     bool // the reaper will take no more children
}

// Exit is how a child ended.
type Exit struct {
	Code    int
	Signal  syscall.Signal
	Stopped bool
}

// A Message is a [Request] or a [Report].
type Message interface {
	// fields returns a pointer to each field, in the order in which they are sent.
	fields() []any
}

func (r *Request) fields() []any {
	return []any{&r.Path, &r.Dir, &r.Argv, &r.Env, &r.Streams[0], &r.Streams[1], &r.Streams[2], &r.Grace, &r.KeepOrphans, &r.Stop}
}

func (r *Report) fields() []any {
	return []any{&r.Errno, &r.Pid, &r.Exit.Code, &r.Exit.Signal, &r.Exit.Stopped, &r.OrphansKept, &r.Exiting}
}

func encode(m Message) []byte {
	data := make([]byte, 0, 1<<10)
	text := func(s string) { data = append(append(data, s...), 0) }
	number := func(n int64) { text(strconv.FormatInt(n, 10)) }
	for _, field := range m.fields() {
		switch f := field.(type) {
		case *string:
			text(*f)
		case *[]string:
			number(int64(len(*f)))
			for _, s := range *f {
				text(s)
			}
		case *bool:
			text(strconv.FormatBool(*f))
		case *int:
			number(int64(*f))
		case *time.Duration:
			number(int64(*f))
		case *syscall.Errno:
			number(int64(*f))
		case *syscall.Signal:
			number(int64(*f))
		}
	}
	return data
}

var errMalformed = errors.New("malformed message")

func decode(data []byte, m Message) error {
	valid := true
	text := func() string {
		end := slices.Index(data, 0)
		if end < 0 {
			valid = false
			return ""
		}
		s := string(data[:end])
		data = data[end+1:]
		return s
	}
	number := func() int64 {
		n, err := strconv.ParseInt(text(), 10, 64)
		valid = valid && err == nil
		return n
	}
	for _, field := range m.fields() {
		switch f := field.(type) {
		case *string:
			*f = text()
		case *[]string:
			for n := number(); n > 0 && valid; n-- {
				*f = append(*f, text())
			}
		case *bool:
			*f = text() == "true"
		case *int:
			*f = int(number())
		case *time.Duration:
			*f = time.Duration(number())
		case *syscall.Errno:
			*f = syscall.Errno(number())
		case *syscall.Signal:
			*f = syscall.Signal(number())
		}
	}
	if !valid || len(data) > 0 {
		return errMalformed
	}
	return nil
}

// ProcessInfo is what the system says of a running process.
type ProcessInfo struct {
	Parent   int // 0 for the first process
	IsReaper bool
}
