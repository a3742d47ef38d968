package reviewcmd

import (
	"crypto/sha256"
	"fmt"
	"os"
	"slices"
	"time"

	"dzplan/internal/atomicfile"
	"dzplan/runtime/local"
	"dzplan/runtime/run"
)

// An audit is what was asked of a reviewer and what it said, kept apart from the
// run so that `dzplan clean` leaves it.
type audit struct {
	Schema  string       `json:"schema"`
	Run     string       `json:"run"`
	At      time.Time    `json:"at"`
	Mocked  bool         `json:"mocked,omitempty"`
	Authors []string     `json:"authors"`
	Calls   []auditCall  `json:"calls"`
	Verdict *run.Verdict `json:"verdict,omitempty"`
	Failure *run.Failure `json:"failure,omitempty"`
}

type auditCall struct {
	Route        string   `json:"route"`
	Model        string   `json:"model,omitempty"` // as the backend reported it
	Families     []string `json:"families"`
	PromptSHA256 string   `json:"prompt_sha256"`
	Reply        string   `json:"reply"`
}

func (r *reviewer) writeAudit(done *review, work local.Work, failure *run.Failure) error {
	record := audit{
		Schema: "dzplan-review/1", Run: done.run.ID, At: done.run.UpdatedAt, Mocked: done.run.Settings.Mocked,
		Authors: append([]string{}, work.Authors...), Calls: []auditCall{}, Verdict: done.Verdict, Failure: failure,
	}
	logs, err := r.host.Logs(done.run.ID, done.Address)
	if err != nil {
		return err
	}
	for _, log := range logs {
		i := slices.IndexFunc(done.Attempts, func(a run.Attempt) bool { return a.Try == log.Try })
		if i < 0 || log.Prompt == "" {
			continue
		}
		prompt, err := os.ReadFile(log.Prompt)
		var reply []byte
		if err == nil && log.Reply != "" {
			reply, err = os.ReadFile(log.Reply)
		}
		if err != nil {
			return err
		}
		a := done.Attempts[i]
		record.Calls = append(record.Calls, auditCall{
			a.Route, a.Model, a.Families, fmt.Sprintf("%x", sha256.Sum256(prompt)), string(reply),
		})
	}
	return atomicfile.WriteJSON(done.audit, record)
}
