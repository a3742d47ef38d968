package mcpcmd

import (
	"errors"
	"fmt"
	"sync"
)

// A ceiling limits the call budgets of the runs that a server starts. Zero is no limit.
type ceiling struct {
	each, total int

	mu      sync.Mutex
	granted int
}

func (c *ceiling) reserve(calls int) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case calls < 0:
		return errors.New("the budget cannot be negative")
	case c.each > 0 && calls > c.each:
		return fmt.Errorf("this server gives a run at most %d calls; ask for fewer, or ask the person to start the run", c.each)
	case c.total > 0 && calls > c.total-c.granted:
		return fmt.Errorf("this server has %d of its %d calls left to give; ask for fewer, or ask the person to start the run",
			c.total-c.granted, c.total)
	}
	c.granted += calls
	return nil
}

// release takes back the budget of a run that did not start.
func (c *ceiling) release(calls int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.granted -= calls
}
