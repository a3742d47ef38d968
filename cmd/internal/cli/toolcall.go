package cli

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"

	"dzplan/internal/userfile"
)

// toolCallVariable names the file that holds a command's ToolCall.
const toolCallVariable = "DZPLAN_MCP_CALL"

// A ToolCall is what `dzplan mcp` tells a command that it starts for a client.
// Such a command reads no plan outside the project, and decides nothing that is a person's to decide.
type ToolCall struct {
	Sender    string                     `json:"sender"` // of messages to a run
	Root      string                     `json:"root"`
	Inputs    map[string]json.RawMessage `json:"inputs,omitempty"`
	AllowDebt bool                       `json:"allow_debt,omitempty"`

	file string
}

var toolCall *ToolCall

// CurrentToolCall returns nil if `dzplan mcp` did not start this command.
func CurrentToolCall() *ToolCall { return toolCall }

func loadToolCall() error {
	file := os.Getenv(toolCallVariable)
	if file == "" {
		return nil
	}
	toolCall = &ToolCall{file: file}
	data, err := os.ReadFile(file)
	if err == nil {
		err = json.Unmarshal(data, toolCall)
	}
	if err != nil {
		return fmt.Errorf("%s is only for dzplan mcp to set: %w", toolCallVariable, err)
	}
	return os.Unsetenv(toolCallVariable) // the file is gone by the time that a run's stages start
}

// Save writes the call to a temporary file, since its inputs may be too long for a command line.
func (c *ToolCall) Save() (remove func(), err error) {
	file, err := os.CreateTemp("", "dzplan-mcp-*.json")
	if err != nil {
		return nil, err
	}
	defer file.Close()
	c.file = file.Name()
	remove = func() { _ = os.Remove(c.file) }
	if err := json.NewEncoder(file).Encode(c); err != nil {
		remove()
		return nil, err
	}
	return remove, nil
}

// Environ returns what passes a saved call on to another dzplan process. C may be nil.
func (c *ToolCall) Environ() []string {
	if c == nil {
		return nil
	}
	return []string{toolCallVariable + "=" + c.file}
}

// CheckPath refuses a path that leads out of the project. A nil call allows any.
func (c *ToolCall) CheckPath(path string) error {
	if c != nil && !userfile.Inside(c.Root, path) {
		return Usagef("%q is outside the project %s, or a link that leads out of it; name a file of the project", path, c.Root)
	}
	return nil
}

func (c *ToolCall) args() (args []Arg) {
	if c == nil {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(c.Inputs)) {
		args = append(args, Arg{Name: name, Text: string(c.Inputs[name]), FromTool: true})
	}
	return args
}
