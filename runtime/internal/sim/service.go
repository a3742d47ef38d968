package sim

import (
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/run"
)

// firstPort is that of a world's first service. Each start gets the next, as a real one may.
const firstPort = 8001

// Service plays a start. The act's exit code is that of a service which ends before it is ready.
func (h *handler) Service(s *effect.Service) (effect.ServiceResult, error) {
	files, err := h.files()
	if err != nil {
		return effect.ServiceResult{}, err
	}
	act := h.script.Service(h.Header, s, files.clone())
	timedOut, err := h.play(&act, s.Timeout)
	switch {
	case err != nil:
	case timedOut:
		err = run.Failf(run.ServiceFailed, "service %s was not ready within %s", h.Stage, s.Timeout)
	case act.Exit.Code != 0:
		err = run.Failf(run.ServiceFailed, "service %s ended before it was ready, with exit status %d", h.Stage, act.Exit.Code)
	default:
		h.services[h.Stage] = effect.ServiceValues{Port: firstPort + h.serviceStarts, Log: act.Exit.Log}
		h.serviceStarts++
	}
	return effect.ServiceResult{}, err
}

func (h *handler) StopService(*effect.StopService) (effect.ServiceResult, error) {
	delete(h.services, h.Stage)
	return effect.ServiceResult{}, nil
}

// dispatch carries out an order with the values of its services filled in.
func (h *handler) dispatch(order effect.Order) (effect.Result, error) {
	if len(order.Services) == 0 {
		return effect.Dispatch(h, order.Effect)
	}
	values := map[effect.ServiceRef]effect.ServiceValues{}
	for _, used := range order.Services {
		v, running := h.services[used.Stage]
		if !running {
			return nil, run.Failf(run.HostFailed, "service %s is not running", used.Stage)
		}
		values[used.Ref] = v
	}
	filled, err := order.FillIn(values)
	if err != nil {
		return nil, err
	}
	return effect.Dispatch(h, filled)
}

// RunningServices returns how many services are running.
func (w *World) RunningServices() int { return len(w.services) }
