package dzcompat

import (
	"encoding/json"
	"io"

	"dzplan/runtime/run"
)

// A budgetRow is what one call spent. What is not known is null, never 0.
type budgetRow struct {
	Schema       string  `json:"schema"`
	Kind         string  `json:"kind"`
	RunID        string  `json:"runId"`
	DispatchSeq  int     `json:"dispatchSeq"`
	StepID       string  `json:"stepId"`
	ItemKey      *string `json:"itemKey"`
	Attempt      int     `json:"attempt"`
	Family       string  `json:"family"`
	Model        *string `json:"model"`
	WallMs       int64   `json:"wallMs"`
	TokensIn     *int64  `json:"tokensIn"`
	TokensOut    *int64  `json:"tokensOut"`
	TokensSource *string `json:"tokensSource"`
	Outcome      string  `json:"outcome"`
	TimeoutMs    int64   `json:"timeoutMs"`

	TokensTotal     *int64          `json:"tokensTotal"`
	ReportedCostUsd *float64        `json:"reportedCostUsd"`
	PlannedModel    *string         `json:"plannedModel"`
	Phase           string          `json:"phase"`
	Role            json.RawMessage `json:"role"`
	Tier            json.RawMessage `json:"tier"`
	Mode            json.RawMessage `json:"mode"`
	Estimate        json.RawMessage `json:"estimate"`
}

// WriteBudget writes the run of a loop-plan/1 plan as the format's budget.jsonl:
// a row for each call that has ended.
func WriteBudget(w io.Writer, v *run.View) error {
	p, err := planOfRun(v)
	if err != nil {
		return err
	}
	var rows []budgetRow
	for _, e := range p.events(v) {
		if e.settled {
			rows = append(rows, p.budgetRow(v, e.call))
		}
	}
	return writeLines(w, rows)
}

func (p *Plan) budgetRow(v *run.View, c *call) budgetRow {
	route, _ := p.program.Route(c.Route)
	row := budgetRow{
		Schema: "wf-budget-1", Kind: "stage", RunID: v.ID, DispatchSeq: c.seq,
		StepID: c.step.ID, ItemKey: orNull(c.item), Attempt: c.Try, Family: family(route.Family),
		Model:  orNull(p.model(c.Attempt)),
		WallMs: c.EndedAt.Sub(c.StartedAt).Milliseconds(), Outcome: c.outcome,
		TimeoutMs: p.stageTimeout(v.Settings).Milliseconds(),
		TokensIn:  orNull(c.InputTokens), TokensOut: orNull(c.Spent.Tokens - c.InputTokens),
		TokensTotal:     orNull(c.Spent.Tokens),
		ReportedCostUsd: orNull(c.Spent.Reported + c.Spent.Subscription),
		PlannedModel:    orNull(c.step.Model), Phase: c.step.Phase,
		Role: c.step.Extension("x-role"), Tier: c.step.Extension("x-tier"),
		Mode: c.step.Extension("x-mode"), Estimate: c.step.Extension("x-estimate"),
	}
	if len(c.Families) > 0 {
		row.Family = family(c.Families[0])
	}
	if b := p.program.Backend(route.Backend); b != nil && c.Spent.Tokens > 0 && !v.Settings.Mocked {
		row.TokensSource = orNull(map[string]string{"claude": "claude-envelope", "codex": "codex-json"}[b.Protocol])
	}
	return row
}
