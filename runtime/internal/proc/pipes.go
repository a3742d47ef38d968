package proc

import "os"

type pipe struct{ parentEnd, childEnd *os.File }

// sparePipes are unused pipes for a child's output. They are made while one child
// starts, so that the next starts sooner. A nil one holds none.
type sparePipes chan pipe

func (spares sparePipes) take() (pipe, error) {
	select {
	case p := <-spares:
		return p, nil
	default:
		return newOutputPipe()
	}
}

// refill ignores errors, which recur when a pipe is needed.
func (spares sparePipes) refill() {
	for len(spares) < cap(spares) {
		p, err := newOutputPipe()
		if err != nil {
			return
		}
		select {
		case spares <- p:
		default: // another child's goroutine has filled it
			p.close()
		}
	}
}

func (spares sparePipes) close() {
	for len(spares) > 0 {
		(<-spares).close()
	}
}

func (p pipe) close() { closeAll([]*os.File{p.parentEnd, p.childEnd}) }
