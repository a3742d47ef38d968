package dzcompat

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"dzplan/compiler/ir"
	"dzplan/internal/loopplan"
	"dzplan/runtime/backend"
	"dzplan/runtime/run"
)

// CannedVariable names a file of canned replies.
const CannedVariable = "DZ_WF_RUN_DISPATCH_SCRIPT"

type canned struct {
	ProbeFails bool                     `json:"probeFails"`
	Steps      map[string]cannedReplies `json:"steps"` // by STEP or STEP:ITEM
}

type cannedReply struct {
	Outcome string  `json:"outcome"`
	Text    *string `json:"text"`
	Failure *struct {
		Reason run.Reason `json:"reason"`
		Detail string     `json:"detail"`
	} `json:"failure"`
	Writes    bool  `json:"writes"`
	TokensIn  int64 `json:"tokensIn"`
	TokensOut int64 `json:"tokensOut"`
}

// cannedReplies is written as one reply or a list. The last repeats.
type cannedReplies []cannedReply

func (r *cannedReplies) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		data = slices.Concat([]byte("["), data, []byte("]"))
	}
	return json.Unmarshal(data, (*[]cannedReply)(r))
}

// from returns the replies from the nth on, counting from 0.
func (r cannedReplies) from(n int) cannedReplies {
	if len(r) == 0 {
		return cannedReplies{{}}
	}
	return r[min(n, len(r)-1):]
}

func (r cannedReply) text(s *loopplan.Step) string {
	if r.Text == nil {
		return "canned reply of " + s.ID
	}
	return *r.Text
}

// failureClass returns the class of the reply's failure, or "".
func (r cannedReply) failureClass() backend.Class {
	switch {
	case r.Failure == nil && (r.Outcome == "" || r.Outcome == "ok"):
		return ""
	case r.Failure == nil || r.Failure.Reason == DispatchDead:
		return backend.Failed
	case r.Failure.Reason == DispatchTimeout:
		return backend.Timeout
	case r.Failure.Reason == PromptOverCeiling:
		return backend.ContextFull
	}
	return backend.Rejected
}

// A mockReply is a reply in the JSON form of dzplan's own scripts.
type mockReply struct {
	Text   string                              `json:"text"`
	Tokens map[string]int64                    `json:"tokens"`
	Write  map[string]map[string]string        `json:"write,omitempty"`
	Fault  map[backend.Class]map[string]string `json:"fault,omitempty"`
}

// Script turns canned replies into a script for the program's stages.
func (p *Plan) Script(source []byte) (*run.Script, error) {
	var c canned
	if err := json.Unmarshal([]byte(strings.TrimPrefix(string(source), "\uFEFF")), &c); err != nil {
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			err = fmt.Errorf("%s cannot be a JSON %s", cmp.Or(wrong.Field, "the file"), wrong.Value)
		}
		return nil, refuse(run.BadUsage, nil, `%s: %v; write {"steps": {"STEP": {"text": "..."}}}`, CannedVariable, err)
	}
	if c.ProbeFails {
		return nil, refuse(run.NoRouteInstalled, nil, "%s says that no model answers", CannedVariable)
	}

	var mocks []map[ir.Address]map[string][]mockReply // a list, since the last that matches holds
	add := func(stage ir.Address, s *loopplan.Step, replies cannedReplies) {
		mocks = append(mocks, map[ir.Address]map[string][]mockReply{stage: {"reply": p.mockReplies(s, replies)}})
	}
	used := map[*loopplan.Step]int{}
	for _, b := range p.Boundaries {
		s := b.Step
		if s.Dispatches() {
			add(ir.Address(s.Stage), s, c.Steps[s.ID].from(0))
		}
		if b.Loop != "" && b.Redo != b.Gate.Route.Stage { // it goes on with the route step's list
			route := b.Gate.Route
			add(ir.Address(b.Redo), route, c.Steps[route.ID].from(used[route]))
		}
		c.countReplies(b, used)
		if b.Fanout == nil {
			continue
		}
		for _, member := range b.Fanout.Chain {
			add(ir.Address(member.Stage), member, c.Steps[member.ID].from(0))
			for i, item := range b.Fanout.Items {
				if replies, ok := c.Steps[member.ID+":"+item]; ok {
					add(ir.Address(s.Stage).At(strconv.Itoa(i)).Child(member.Stage), member, replies.from(0))
				}
			}
		}
	}
	script, err := json.Marshal(map[string]any{"mock": mocks})
	return &run.Script{Name: CannedVariable + ".json", Source: script}, err
}

// maxSimulatedCalls limits how many calls of one step countReplies simulates.
const maxSimulatedCalls = 1000

// countReplies simulates a boundary, and adds to used the number of replies that
// each of its top-level steps takes. A redo stage must continue the route step's
// list of replies, but a script has one list for each stage. If "code" has the
// replies [a, b, c] and its own stage takes a, then code_redo is given [b, c].
func (c canned) countReplies(b *loopplan.Boundary, used map[*loopplan.Step]int) {
	answer := func(s *loopplan.Step) (reply cannedReply) {
		for range min(s.Attempts(), maxSimulatedCalls) {
			reply = c.Steps[s.ID].from(used[s])[0]
			used[s]++
			if reply.failureClass() == "" {
				break
			}
		}
		return reply
	}
	for redos := 0; ; redos++ {
		verdict := loopplan.Verdict(answer(b.Step).text(b.Step))
		if verdict == loopplan.Pass || b.Loop == "" || redos == min(b.Gate.Redos, maxSimulatedCalls) {
			return
		}
		answer(b.Gate.Route)
	}
}

func (p *Plan) mockReplies(s *loopplan.Step, replies cannedReplies) (mocked []mockReply) {
	n := len(replies)
	if replies[n-1].Writes { // a file has landed only if it differs, so no two replies write alike
		n += min(2*p.Budget(), 100)
	}
	for i := range n {
		r := replies.from(i)[0]
		m := mockReply{Text: r.text(s), Tokens: map[string]int64{"input": r.TokensIn, "output": r.TokensOut}}
		if class := r.failureClass(); class != "" {
			detail := "a canned failure"
			if r.Failure != nil {
				detail = cmp.Or(r.Failure.Detail, string(r.Failure.Reason), detail)
			}
			m.Fault = map[backend.Class]map[string]string{class: {"detail": detail}}
		}
		if r.Writes {
			m.Write = map[string]map[string]string{}
			for _, file := range s.Files() {
				m.Write[file] = map[string]string{"content": "canned file of " + s.ID + " " + rand.Text() + "\n"}
			}
		}
		mocked = append(mocked, m)
	}
	return mocked
}
