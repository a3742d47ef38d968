package drivers

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/coder/acp-go-sdk"

	"dzplan/runtime/backend"
)

// configure sets the model and effort, and a mode in which the agent asks
// before it acts. Configuration options come first; set_mode and set_model are
// for older agents.
func (c *acpClient) configure(ctx context.Context, session acpOpened) error {
	req := c.req
	options := session.ConfigOptions
	c.noteModel(cmp.Or(chosenModel(options), session.Models.CurrentModelID))
	set := func(category acp.SessionConfigOptionCategory, value, method, param string) error {
		params := map[string]string{param: value}
		if option := acpOption(options, category); option != nil {
			method = acp.AgentMethodSessionSetConfigOption
			params = map[string]string{"configId": string(option.Id), "value": value}
		}
		if value == "" || method == "" {
			return nil
		}
		params["sessionId"] = string(c.id)
		now, err := acp.SendRequest[acpOpened](c.conn, ctx, method, params)
		if answer, ok := agentError(err); ok {
			return faultError{faultf(backend.Rejected, "the agent refused the setting %q: %s", value, errorText(answer))}
		}
		if now.ConfigOptions != nil { // another model may have other options
			options = now.ConfigOptions
		}
		if category == acp.SessionConfigOptionCategoryModel { // the one that it began with is no longer right
			c.noteModel(chosenModel(now.ConfigOptions))
		}
		return err
	}
	mode := askingMode(req, session)
	if err := set(acp.SessionConfigOptionCategoryMode, mode, acp.AgentMethodSessionSetMode, "modeId"); err != nil {
		return err
	}
	if err := set(acp.SessionConfigOptionCategoryModel, req.Model, "session/set_model", "modelId"); err != nil {
		return err
	}
	return set(acp.SessionConfigOptionCategoryThoughtLevel, req.Effort, "", "")
}

// chosenModel returns the id of the model that a session's options select, or "".
func chosenModel(options []acp.SessionConfigOption) string {
	if option := acpOption(options, acp.SessionConfigOptionCategoryModel); option != nil {
		return string(option.CurrentValue)
	}
	return ""
}

func (s *acpSession) noteModel(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.model = bareModel(id)
}

// bareModel takes the protocol's name off an id such as Qwen Code's "$runtime|openai|m1(openai)".
func bareModel(id string) string {
	id, _, _ = strings.Cut(id[strings.LastIndexByte(id, '|')+1:], "(")
	return id
}

func acpOption(
	options []acp.SessionConfigOption, category acp.SessionConfigOptionCategory,
) *acp.SessionConfigOptionSelect {
	for _, o := range options {
		if o.Select != nil && o.Select.Category != nil && *o.Select.Category == category {
			return o.Select
		}
	}
	return nil
}

// askingMode returns the mode to switch to, or "". The protocol gives modes no
// meaning, so this goes by their usual names.
func askingMode(req backend.Request, session acpOpened) string {
	wanted := []string{"default"}
	if req.Access != backend.Write { // in some agents these cannot edit at all
		wanted = append(wanted, "ask", "read-only")
	}
	current, offered := acpModes(session)
	i := slices.IndexFunc(wanted, func(mode string) bool { return slices.Contains(offered, mode) })
	if i < 0 || wanted[i] == current {
		return ""
	}
	return wanted[i]
}

func acpModes(session acpOpened) (current string, offered []string) {
	option := acpOption(session.ConfigOptions, acp.SessionConfigOptionCategoryMode)
	if option == nil {
		modes := cmp.Or(session.Modes, &acp.SessionModeState{})
		for _, mode := range modes.AvailableModes {
			offered = append(offered, string(mode.Id))
		}
		return string(modes.CurrentModeId), offered
	}
	var choices []acp.SessionConfigSelectOption
	if flat := option.Options.Ungrouped; flat != nil {
		choices = *flat
	} else if groups := option.Options.Grouped; groups != nil {
		for _, group := range *groups {
			choices = append(choices, group.Options...)
		}
	}
	for _, choice := range choices {
		offered = append(offered, string(choice.Value))
	}
	return string(option.CurrentValue), offered
}
