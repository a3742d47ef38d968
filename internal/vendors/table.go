package vendors

import "time"

// protocols is the table. Its order is the order in which protocols and
// built-in backends are listed, and in which a review tries the backends.
var protocols = []Protocol{
	{Name: DefaultProtocol, Requires: NeedsCommand, Features: []Feature{System, Images, Env}},
	{
		Name:     "claude",
		Features: []Feature{Sessions, System, MCP, Skills, ExtraTools, Images, Env, MaxTurns, Steering},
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
		Features:    []Feature{Sessions, System, MCP, Skills, ExtraTools, Images, Env, MaxTurns},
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
		Name:          "gemini",
		Features:      []Feature{Sessions, System, MCP, Skills, ExtraTools, Images, Env, MaxTurns},
		NoMCPInReview: true,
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
	{
		Name:     "opencode",
		Features: []Feature{System, MCP, Skills, ExtraTools, Images, Env},
		Backends: []Backend{{
			Name:            "opencode",
			Family:          ByModel,
			Command:         []string{"opencode"},
			Package:         "opencode-ai",
			TestedVersion:   "1.19.5",
			Login:           "run `opencode auth login`, or set a provider's API key",
			Variables:       providerVariables,
			ProjectSettings: []string{"opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"},
		}},
	},
	{
		Name:     "copilot",
		Features: []Feature{Sessions, System, MCP, Skills, ExtraTools, Images, Env, MaxTurns},
		Backends: []Backend{{
			Name:            "copilot",
			Family:          ByModel,
			Command:         []string{"copilot"},
			Package:         "@github/copilot",
			TestedVersion:   "1.0.102",
			Login:           "run `copilot login`, or set COPILOT_GITHUB_TOKEN",
			Variables:       []string{"COPILOT_*"},
			ProjectSettings: []string{".github/copilot-instructions.md", ".github/copilot"},
		}},
	},
	{
		Name:     "qwen",
		Features: []Feature{Sessions, System, MCP, Skills, ExtraTools, Env},
		Backends: []Backend{{
			Name:            "qwen",
			Family:          ByModel,
			Command:         []string{"qwen"},
			Package:         "@qwen-code/qwen-code",
			TestedVersion:   "0.24.4",
			Login:           "run `qwen` and choose a provider, or set OPENAI_API_KEY, OPENAI_BASE_URL and OPENAI_MODEL",
			Variables:       append([]string{"QWEN_*", "BAILIAN_*"}, providerVariables...),
			ProjectSettings: []string{".qwen/settings.json", ".qwenignore", "QWEN.md"},
			WorktreeParent:  ".qwen/worktrees",
		}},
	},
	{
		Name:     "pi",
		Features: []Feature{Sessions, System, Skills, ExtraTools, Images, Env, MaxTurns},
		Backends: []Backend{{
			Name:            "pi",
			Family:          ByModel,
			Command:         []string{"pi"},
			Package:         "@mariozechner/pi-coding-agent",
			TestedVersion:   "0.73.1",
			Login:           "run `pi` and use /login, or set a provider's API key",
			Variables:       providerVariables,
			ProjectSettings: []string{".pi/settings.json", ".pi/SYSTEM.md", ".pi/APPEND_SYSTEM.md"},
		}},
	},
	{Name: "acp", Requires: NeedsCommand, Features: []Feature{Sessions, System, MCP, Skills, ExtraTools, Images, Env}},
	{Name: "openai", Requires: NeedsURL, NoTools: true, Features: []Feature{System, Images}},
	{Name: CustomProtocol, Features: []Feature{System, MCP, Skills, ExtraTools, Images, Env, MaxTurns}},
}

// providerVariables hold the keys of the providers that the backends of several vendors reach.
var providerVariables = []string{
	"ANTHROPIC_*", "OPENAI_*", "AZURE_*", "AWS_*", "GEMINI_*", "GOOGLE_*", "OPENROUTER_*", "OPENCODE_*", "AI_GATEWAY_*",
	"DEEPSEEK_*", "GROQ_*", "CEREBRAS_*", "XAI_*", "FIREWORKS_*", "TOGETHER_*", "MISTRAL_*", "MINIMAX_*", "MOONSHOT_*",
	"KIMI_*", "ZAI_*", "ZHIPU_*", "DASHSCOPE_*",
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
