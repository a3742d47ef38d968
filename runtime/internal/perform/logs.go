package perform

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"dzplan/compiler/ir"
	"dzplan/runtime/internal/redact"
	"dzplan/runtime/run"
)

// A run's logs are logs/STAGE/TRY.KIND. A file is made by its first byte, so a
// silent command costs no disk access.
const (
	logsDirectory = "logs"
	emptyLog      = ".empty" // the stdout_file of every silent command
	maxDirectory  = 100      // bytes of an address that a directory's name keeps

	promptLog = "prompt"
	replyLog  = "reply"
	streamLog = "stream"
	stdoutLog = "stdout"
	stderrLog = "stderr"
)

// A Log is the files of one call or command. A path is "" if it would be empty.
type Log struct {
	Try                   int
	Prompt, Reply, Stream string // of a call
	Stdout, Stderr        string // of a command
}

// Logs returns a stage instance's logs in the run's directory, oldest first.
func Logs(runDir string, stage ir.Address) ([]Log, error) {
	dir := logDir(runDir, stage)
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	byTry := map[int]Log{}
	for _, entry := range entries {
		number, kind, _ := strings.Cut(entry.Name(), ".")
		try, err := strconv.Atoi(number)
		log := byTry[try]
		fields := map[string]*string{
			promptLog: &log.Prompt, replyLog: &log.Reply, streamLog: &log.Stream,
			stdoutLog: &log.Stdout, stderrLog: &log.Stderr,
		}
		if field := fields[kind]; field != nil && err == nil {
			log.Try = try
			*field = filepath.Join(dir, entry.Name())
			byTry[try] = log
		}
	}
	return slices.SortedFunc(maps.Values(byTry), func(a, b Log) int { return cmp.Compare(a.Try, b.Try) }), nil
}

// logDir names a directory after the address. One that is long, has an odd
// character, or could clash on a case-insensitive disk gets a hash as a suffix.
func logDir(runDir string, stage ir.Address) string {
	name := strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' || strings.ContainsRune("_-.[]", r) {
			return r
		}
		return '_'
	}, strings.ToLower(strings.TrimLeft(string(stage), ".")))
	if name != string(stage) || name == "" || len(name) > maxDirectory {
		sum := sha256.Sum256([]byte(stage))
		name = fmt.Sprintf("%.*s+%x", maxDirectory, name, sum[:10])
	}
	return filepath.Join(runDir, logsDirectory, name)
}

func (h *handler) logPath(kind string) string { return logPath(h.cfg.RunDir, h.Stage, h.Try, kind) }

func logPath(runDir string, stage ir.Address, try int, kind string) string {
	return filepath.Join(logDir(runDir, stage), fmt.Sprintf("%d.%s", try, kind))
}

func prepareLogs(runDir string) error {
	dir := filepath.Join(runDir, logsDirectory)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return storageFailed(err)
	}
	empty := filepath.Join(dir, emptyLog)
	if err := os.WriteFile(empty, nil, 0o400); err != nil && !isFile(empty) {
		return storageFailed(err)
	}
	return nil
}

func storageFailed(err error) error {
	if err == nil {
		return nil
	}
	return run.Failf(run.StorageFailed, "%v", err)
}

// A logFile redacts a stream into a file. It is safe for concurrent use.
type logFile struct {
	mu           sync.Mutex
	secrets      func() redact.Set // a sensitive command may add to them while the log is open
	filter       *redact.Writer
	secondFilter *redact.Writer // for a secondStream
	closed       bool
	file         lazyFile
	failed       func() // if set, is called after a failed write
}

func newLog(path string, secrets func() redact.Set) *logFile {
	l := &logFile{secrets: secrets, file: lazyFile{path: path}}
	l.filter = secrets().Writer(&l.file)
	l.secondFilter = secrets().Writer(&l.file)
	return l
}

func (l *logFile) Write(p []byte) (int, error) { return l.write(l.filter, p) }

// An secondStream is another writer to a logFile. Each is redacted before they are
// interleaved, or a write to one could cut a secret in the other in two.
type secondStream struct{ log *logFile }

func (s secondStream) Write(p []byte) (int, error) { return s.log.write(s.log.secondFilter, p) }

func (l *logFile) write(filter *redact.Writer, p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return 0, os.ErrClosed
	}
	filter.Extend(l.secrets())
	n, err := filter.Write(p)
	if err != nil && l.failed != nil {
		l.failed()
	}
	return n, err
}

// Close returns the Failure storage-failed if anything was not written.
func (l *logFile) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, _ = l.filter.Flush(), l.secondFilter.Flush() // the file keeps the error
	l.closed = true
	if l.file.f != nil {
		l.file.err = cmp.Or(l.file.err, l.file.f.Close())
	}
	return storageFailed(l.file.err)
}

// writeLog writes a whole log.
func (h *handler) writeLog(kind, text string) error {
	log := newLog(h.logPath(kind), h.secrets.redactor)
	_, _ = io.WriteString(log, text) // Close reports a failure
	return log.Close()
}

// A lazyFile is created by its first byte, and keeps its first error.
type lazyFile struct {
	path string
	f    *os.File
	size int64
	err  error
}

func (l *lazyFile) Write(p []byte) (n int, err error) {
	if len(p) == 0 || l.err != nil {
		return 0, l.err
	}
	if l.f == nil {
		l.err = os.MkdirAll(filepath.Dir(l.path), 0o700)
		if l.err == nil {
			l.f, l.err = os.OpenFile(l.path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
		}
	}
	if l.err == nil {
		n, l.err = l.f.Write(p)
		l.size += int64(n)
	}
	return n, l.err
}

// last reads back the final n bytes of a file that has been closed.
func (l *lazyFile) last(n int64) (string, error) {
	n = min(n, l.size)
	if n == 0 {
		return "", nil
	}
	f, err := os.Open(l.path)
	if err != nil {
		return "", storageFailed(err)
	}
	var text strings.Builder
	text.Grow(int(n))
	_, err = io.CopyN(&text, io.NewSectionReader(f, l.size-n, n), n)
	return text.String(), storageFailed(errors.Join(err, f.Close()))
}
