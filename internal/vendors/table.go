package vendors

import "time"

// protocols is the table. Its order is the order in which protocols and
// built-in backends are listed, and in which a review tries the backends.
var protocols = []Protocol{
	{Name: DefaultProtocol, Requires: NeedsCommand},
	{
		Name: "claude",
		Backends: []Backend{{
			Name:          "claude",
			Family:        "anthropic",
			Command:       []string{"claude"},
			ModelAliases:  []string{"opus", "sonnet", "haiku", "fable"},
			ModelPrefixes: []string{"claude-"},
			Package:       "@anthropic-ai/claude-code",
			TestedVersion: "2.1.358",
			Login:         "run `claude` and log in, or set ANTHROPIC_API_KEY",
			Variables:     []string{"ANTHROPIC_*", "CLAUDE_*", "AWS_*", "AZURE_*", "GOOGLE_*"},
			ProjectSettings: []string{
				".claude/settings.json", ".claude/settings.local.json", ".claude/agents", ".claude/commands",
				".claude/hooks", ".claude/rules", ".claude/skills", ".claude/CLAUDE.md",
				".mcp.json", "CLAUDE.md", "CLAUDE.local.md",
			},
			WorktreeParent: ".claude/worktrees",
		}},
	},
	{
		Name:        "codex",
		LandingWait: 30 * time.Second, // its edits have been seen to appear after it exits
		Features:    []Feature{Sessions, System, MCP, Skills, ExtraTools, Images, Env},
		Backends: []Backend{{
			Name:          "codex",
			Family:        "openai",
			Command:       []string{"codex"},
			ModelPrefixes: []string{"gpt-"},
			Package:       "@openai/codex",
			TestedVersion: "0.177.3",
			Login:         "run `codex login`, or set CODEX_API_KEY",
			Variables:     []string{"OPENAI_*", "CODEX_*"},
			ProjectSettings: []string{
				".codex/config.toml", ".codex/hooks.json", ".codex/hooks", ".codex/rules", ".codex/skills",
				".agents/skills", "AGENTS.md", "AGENTS.override.md",
			},
		}},
	},
	{
		Name:     "gemini",
		Features: []Feature{Sessions, System, MCP, Skills, ExtraTools, Images, Env, MaxTurns},
		Backends: []Backend{{
			Name:          "gemini",
			Family:        "google",
			Command:       []string{"gemini"},
			ModelPrefixes: []string{"gemini-"},
			Package:       "@google/gemini-cli",
			TestedVersion: "0.72.0",
			Login:         "run `gemini` and log in, or set GEMINI_API_KEY",
			Variables:     []string{"GEMINI_*", "GOOGLE_*"},
			ProjectSettings: []string{
				".gemini/settings.json", ".gemini/agents", ".gemini/commands", ".gemini/hooks", ".gemini/policies",
				".gemini/skills", ".geminiignore", "GEMINI.md",
			},
			WorktreeParent: ".gemini/worktrees",
		}},
	},
	{Name: "acp", Requires: NeedsCommand},
	{Name: "openai", Requires: NeedsURL, NoTools: true},
	{Name: CustomProtocol, Features: []Feature{System, MCP, Skills, ExtraTools, Images, Env, MaxTurns}},
}

// families lists the makers whose models can be told by their ids. A backend may
// name any other.
var families = []Family{
	{Name: "anthropic", Models: []string{"claude", "opus", "sonnet", "haiku", "fable"}, Fill: "#fbd9bf", ANSI: 209},
	{
		Name: "openai", Aliases: []string{"open-ai", "azure-openai"},
		Models: []string{"gpt", "chatgpt", "codex", "o1", "o3", "o4"}, Fill: "#c2ebd5", ANSI: 36,
	},
	{Name: "google", Aliases: []string{"deepmind"}, Models: []string{"gemini", "gemma"}, Fill: "#c9ddfb", ANSI: 69},
	{Name: "meta", Aliases: []string{"meta-llama"}, Models: []string{"llama", "codellama"}},
	{Name: "mistral", Aliases: []string{"mistralai"}, Models: []string{"mistral", "mixtral", "codestral", "devstral"}},
	{Name: "qwen", Aliases: []string{"alibaba"}, Models: []string{"qwen", "qwq"}},
	{Name: "deepseek", Aliases: []string{"deepseek-ai"}, Models: []string{"deepseek"}},
	{Name: "xai", Aliases: []string{"x-ai"}, Models: []string{"grok"}},
	{Name: "moonshot", Aliases: []string{"moonshotai"}, Models: []string{"kimi"}},
	{Name: "zhipu", Aliases: []string{"z-ai", "zai"}, Models: []string{"glm"}},
}

// hostPrefixes are what some hosts write before a model's id with no separator but a dash.
var hostPrefixes = []string{"databricks-", "anthropic--", "anthropic-", "openai-", "duo-chat-", "meta-", "zai-"}
