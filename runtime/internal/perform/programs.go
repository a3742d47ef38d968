package perform

import (
	"path/filepath"
	"slices"
	"strings"

	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/proc"
)

// Programs returns, by backend, the files in the project that its command leads
// to, be it by an absolute path, through a link, or through PATH.
func (p *Performer) Programs() map[string][]effect.FileName {
	root := resolve(p.cfg.Root, maxLinks)
	programs := map[string][]effect.FileName{}
	for _, b := range p.cfg.Program.AllBackends() {
		var candidates []string
		for i, arg := range b.Command {
			if i == 0 && !strings.Contains(arg, "/") {
				for _, dir := range filepath.SplitList(proc.Getenv(p.cfg.Environ, "PATH")) {
					candidates = append(candidates, filepath.Join(dir, arg))
				}
			}
			for _, word := range append(strings.Fields(arg), arg) {
				candidates = append(candidates, word, filepath.Join(b.Dir, word))
			}
		}
		for _, name := range candidates {
			if !filepath.IsAbs(name) {
				name = filepath.Join(root, name)
			}
			rel, err := filepath.Rel(root, resolve(name, maxLinks))
			file := effect.FileName(filepath.ToSlash(rel))
			if err == nil && filepath.IsLocal(rel) && !slices.Contains(programs[b.Name], file) {
				programs[b.Name] = append(programs[b.Name], file)
			}
		}
	}
	return programs
}
