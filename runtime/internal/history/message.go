package history

import (
	"slices"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/runtime/run"
)

// Received is a message from outside, with the stages that it was for when it came.
type Received struct {
	run.Message
	Stages []ir.Address `json:"stages,omitempty"`
}

// Steered says that a steer is part of the instance's task from now on.
type Steered struct {
	Message string `json:"message"`        // its ID
	Live    bool   `json:"live,omitempty"` // a running call got it
}

// A Steer is a person's text for one stage instance. That instance's calls all get it,
// as they all get its prompt, so a retry does not lose it and the next round does not repeat it.
type Steer struct {
	run.Message
	Lineage ir.Address // of the agent that was at work when it came, if one was
	Owner   ir.Address // the instance that has it; "" until one does
}

// IsFor reports whether an instance may take a steer that none has yet.
func (s *Steer) IsFor(in *Instance) bool {
	switch {
	case s.Owner != "" || !kind.Of(in.Kind).Authors():
		return false
	case s.Lineage != "":
		return s.Lineage == in.Lineage
	}
	return s.Stage == "" || s.Stage.Match(in.Address, in.Name)
}

// Delivery returns what became of a message, or nil if the run has not received it.
func (h *History) Delivery(id string) *run.Delivery {
	i := slices.IndexFunc(h.Messages, func(r *Received) bool { return r.ID == id })
	if i < 0 {
		return nil
	}
	return &run.Delivery{Stages: h.Messages[i].Stages, Live: h.liveSteers[id]}
}

func (h *History) receive(r *Received) {
	h.Messages = append(h.Messages, r)
	if r.Kind == run.SteerMessage && len(r.Stages) == 0 {
		h.Steers = append(h.Steers, &Steer{Message: r.Message})
	}
	for _, addr := range r.Stages {
		in := h.instance(addr)
		if r.Kind == run.AnswerMessage {
			in.Answer = &run.Answer{Text: r.Text, Comment: r.Comment, By: r.By}
		} else {
			h.Steers = append(h.Steers, &Steer{Message: r.Message, Lineage: in.Lineage})
		}
	}
}

func (h *History) steer(in *Instance, s *Steered) {
	if s.Live {
		if h.liveSteers == nil {
			h.liveSteers = map[string][]ir.Address{}
		}
		h.liveSteers[s.Message] = append(h.liveSteers[s.Message], in.Address)
	}
	if i := slices.IndexFunc(h.Steers, func(steer *Steer) bool { return steer.ID == s.Message && steer.IsFor(in) }); i >= 0 {
		h.Steers[i].Owner = in.Address
	}
	h.dropUsedSteers(in)
}

// dropUsedSteers forgets the steers of an instance that is done. One that failed keeps them for its next attempts.
func (h *History) dropUsedSteers(in *Instance) {
	if in.Ended != nil && in.Ended.State != Failed {
		h.Steers = slices.DeleteFunc(h.Steers, func(s *Steer) bool { return s.Owner == in.Address })
	}
}
