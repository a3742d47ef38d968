package stdlib

import "dzplan/internal/kind"

func sandboxBlock() *Block {
	return &Block{
		Type: "sandbox", Single: true,
		Doc: "Confines agents, reviews, checks and services, and any other command that has this block itself. " +
			"A plan can narrow the project's sandbox but not widen it.",
		Attrs: []Attr{
			kind.Hosts.On(Attr{
				Name: "network", Type: texts, Phase: Constant,
				Doc: "Hosts to reach besides the backend's own, as HOST, `*.DOMAIN` or HOST:PORT. `\"*\"` allows all but this machine.",
			}),
			kind.Paths.On(Attr{
				Name: "write", Type: texts, Phase: Constant,
				Doc: "Paths to write besides the workspace, a temporary directory and common build caches.",
			}),
			kind.Paths.On(Attr{
				Name: "read", Type: texts, Phase: Constant,
				Doc: "Paths to read besides the system, the workspace, and the programs on PATH with their toolchains.",
			}),
		},
	}
}
