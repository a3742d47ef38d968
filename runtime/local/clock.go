package local

import (
	"fmt"
	"os"
	"path/filepath"
	"time"
)

const clockInterval = 250 * time.Millisecond

// A workClock notes a run's working time between its records, so that the time
// before a kill counts against its budget. The file is only a hint: it is not
// synced, and without it the journal's time stands.
type workClock struct {
	file   *os.File // nil, which refuses all use, if it could not be opened
	ticker *time.Ticker
}

func openWorkClock(dir string) *workClock {
	file, _ := os.OpenFile(filepath.Join(dir, "elapsed"), os.O_RDWR|os.O_CREATE, 0o600)
	return &workClock{file: file, ticker: time.NewTicker(clockInterval)}
}

func (c *workClock) read() (elapsed time.Duration) {
	_, _ = fmt.Fscan(c.file, &elapsed)
	return elapsed
}

// write replaces the whole text in one call, which a kill cannot cut short.
func (c *workClock) write(elapsed time.Duration) {
	_, _ = c.file.WriteAt(fmt.Appendf(nil, "%20d\n", elapsed), 0)
}

func (c *workClock) close() {
	c.ticker.Stop()
	_ = c.file.Close()
}
