package effect

import (
	"time"

	"dzplan/compiler/ir"
	"dzplan/lang/types"
	"dzplan/runtime/backend"
	"dzplan/runtime/run"
)

// Call asks for one call of a model.
type Call struct {
	Route  ir.Route     `json:"route"`
	Prompt string       `json:"prompt"`
	Attach []Attachment `json:"attach,omitempty"`
	Output *types.Type  `json:"output,omitempty"`
	Tools  []string     `json:"tools,omitzero"` // nil is the default tools, and empty is none

	System     string            `json:"system,omitempty"`
	MCP        []string          `json:"mcp,omitempty"`    // servers of the program
	Skills     []string          `json:"skills,omitempty"` // directories in the workspace
	ExtraTools []string          `json:"extra_tools,omitempty"`
	Files      []string          `json:"files,omitempty"` // to attach: in the workspace, or a command's stdout_file
	Env        map[string]string `json:"env,omitempty"`
	MaxTurns   int               `json:"max_turns,omitempty"`

	// Session is set if later calls may continue this one. Earlier and Unfinished
	// are each a CallResult.Conversation: of the session's last stage, and of
	// this stage's last call if that gave no result.
	Session     bool   `json:"session,omitempty"`
	Earlier     string `json:"earlier,omitempty"`
	Unfinished  string `json:"unfinished,omitempty"`
	ContextFull bool   `json:"context_full,omitempty"` // so Earlier cannot be continued

	Steers []string `json:"steers,omitempty"` // what a person has added to the task

	Correction string `json:"correction,omitempty"` // what was wrong with the last reply
	Continues  bool   `json:"continues,omitempty"`  // an earlier conversation left work half done

	Subject *Subject `json:"subject,omitempty"` // set for a review

	// Proposal is set for a planner, whose reply the host then submits for admission.
	// It has no Program, and has Text only with AnsweredSince.
	Proposal *run.Proposal `json:"proposal,omitempty"`

	Writes []string `json:"writes,omitempty"`
	// Before is the tree from which the change is measured. If it is empty, the
	// host looks at the tree before it calls.
	Before Tree `json:"before,omitempty"`
	// Baseline is the tree from which Landed is measured. While nothing has
	// landed after a good reply, the host looks again for as long as Landing.
	Baseline Tree          `json:"baseline,omitempty"`
	Landing  time.Duration `json:"landing,omitempty"`

	Timeout time.Duration `json:"timeout"`
	Idle    time.Duration `json:"idle"`
	MaxUSD  float64       `json:"max_usd,omitempty"`

	// AnsweredSince, if set, is when a call began whose reply the engine has
	// already. The host then calls no model, and only measures the change.
	AnsweredSince time.Time `json:"answered_since,omitzero"`
}

// CallResult is the result of a Call, whatever became of it.
type CallResult struct {
	TreeChange
	Landed []FileName     `json:"landed,omitempty"` // between Call.Baseline and Tree, within Call.Writes
	Reply  *backend.Reply `json:"reply,omitempty"`  // nil if the call was never made

	// Conversation is the file that has the conversation as the call left it, if a later call may want it.
	Conversation string `json:"conversation,omitempty"`

	// Hidden are the files of a review's diffs that the reviewer could not read.
	Hidden []FileName `json:"hidden,omitempty"`

	// Pushed are the remote branches, remotes and URLs that the call is taken to have pushed to.
	Pushed []string `json:"pushed,omitempty"`

	Warnings []run.Warning `json:"warnings,omitempty"`

	Admission *run.Admission `json:"admission,omitempty"` // of a planner's reply
}

// An Attachment is a text, or a patch if Patch is set.
type Attachment struct {
	Name  string `json:"name"`
	Text  string `json:"text,omitempty"`
	Patch *Patch `json:"patch,omitempty"`

	// File, if set, has the bytes of which Text is a reading that lost some.
	File string `json:"file,omitempty"`

	// Only, if set, limits the patch to these files.
	Only []FileName `json:"only,omitempty"`
}

// A Subject is what a review is of: some texts and patches, and the diff from
// the tree From to the tree To. All its diffs are limited to Covers.
//
// An order that an earlier release stored has no To, which then means the tree
// as it is, and may have the git revision Since in place of From.
type Subject struct {
	To       Tree         `json:"to,omitempty"`
	From     Tree         `json:"from,omitempty"`
	Since    string       `json:"since,omitempty"`
	Covers   []string     `json:"covers"`
	Texts    []Attachment `json:"texts,omitempty"` // named by stage; a workspace's is its patch
	Isolated bool         `json:"isolated,omitempty"`

	// JudgesWork are the files of its diffs to point out: see policy.JudgesWork.
	JudgesWork []FileName `json:"judges_work,omitempty"`

	// Unseen names work that went with its diffs and is not in them.
	Unseen []run.Warning `json:"unseen,omitempty"`
}

// Trees implements Effect.
func (c *Call) Trees() []Tree {
	trees := append(treesOfAttachments(c.Attach), c.Before, c.Baseline)
	if c.Subject != nil {
		trees = append(trees, c.Subject.From, c.Subject.To)
		trees = append(trees, treesOfAttachments(c.Subject.Texts)...)
	}
	return trees
}

// ReplaceText implements Effect.
func (c *Call) ReplaceText(replace func(string) string) {
	c.Prompt = replace(c.Prompt)
	c.Correction = replace(c.Correction)
	c.System = replace(c.System)
	c.Earlier = replace(c.Earlier)
	c.Unfinished = replace(c.Unfinished)
	for name, value := range c.Env {
		c.Env[name] = replace(value)
	}
	replaceInLists(replace, c.Writes, c.Skills, c.Files)
	replaceInAttachments(replace, c.Attach)
	if c.Subject != nil {
		replaceInLists(replace, c.Subject.Covers)
		replaceInAttachments(replace, c.Subject.Texts)
	}
}

func (*Call) key() string                          { return "call" }
func (*Call) newResult() Result                    { return &CallResult{} }
func (*Call) yields(CallResult)                    {}
func (c *Call) dispatch(h Handler) (Result, error) { return boxed(h.Call(c)) }

func treesOfAttachments(attachments []Attachment) []Tree {
	var trees []Tree
	for _, a := range attachments {
		if a.Patch != nil {
			trees = append(trees, a.Patch.Base, a.Patch.Tree)
		}
	}
	return trees
}
