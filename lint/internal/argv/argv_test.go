package argv_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"dzplan/lint/internal/argv"
)

// word parses the tests' notation. A word that ends in X has text that only the run knows, and
// one that ends in M has a model's. M... is a model's list, and X... a command's. An underscore
// is a space.
func word(text string) argv.Word {
	var w argv.Word
	text, w.List = strings.CutSuffix(text, "...")
	text, w.HasModelText = strings.CutSuffix(text, "M")
	text, w.Partial = strings.CutSuffix(text, "X")
	w.Partial = w.Partial || w.HasModelText
	w.ModelMayStart = w.HasModelText && text == ""
	w.Text = strings.ReplaceAll(text, "_", " ")
	return w
}

// read returns the worst use of any word that is not wholly known, and the use of a model's text
// on standard input.
func read(command string) (words, stdin argv.Use) {
	readers := []argv.Reader{argv.Start(word("M"))}
	for _, text := range strings.Fields(command) {
		w := word(text)
		var next []argv.Reader
		for _, r := range readers {
			use, after := r.Next(w)
			if w.Partial {
				words = argv.Worse(words, use)
			}
			next = argv.Union(next, after)
		}
		readers = next
	}
	for _, r := range readers {
		stdin = argv.Worse(stdin, r.Stdin())
	}
	return words, stdin
}

func describe(use argv.Use) string {
	role := []string{"data", "option", "program", "script"}[use.Role]
	if use.Role != argv.Data && !use.Certain {
		return "possible " + role
	}
	return role
}

func TestWords(t *testing.T) {
	for want, commands := range map[string][]string{
		"script": {
			"sh -c X", "/bin/bash -lc X", "zsh -c -e X", "dash -c -- X", "ksh93 -cx X", "bash --norc -euo pipefail -c X",
			"bash -ceo pipefail X", "bash +e -c X", "X -c X", "sh M M",
			"env A=1 -u B sudo -u root timeout 5s sh -c X", "xargs -n 1 sh -c X", "env -S X", "env --split-string=X",
			"docker run --rm python sh -c X", "./wrap.sh bash -c X", "find . -exec sh -c X ;", "sh wrap.sh sh -c X",
			"python3.12 -u -W ignore -c X", "python -Bc X", "python -cX", "uv run python -c X",
			"node -e X", "node --eval=X", "node -r esm -pe X", "deno eval X",
			"perl -Mfeature=say -lane X", "perl -e 1 -e X", "ruby -rjson -e X", "php -r X", "awk -F , X",
			"pwsh -NoProfile -Command echo X", "PowerShell.exe X", "pwsh -c X", "cmd /S /C echo X",
			"ssh -p 22 host echo X", "su -c X", "su root -c X", "ssh M...", "ssh -o ProxyCommand=X host",
			"./wrap.sh ssh host X", "./wrap.sh ssh X X", "sshpass -e ssh host X", "./wrap.sh --quiet sh -c X", "./wrap.sh awk X",
			"flock lock -c X", "flock -w 5 lock sh -c X", "script -qc X /dev/null", "watch -n 1 echo X", "parallel echo X ::: a",
			"docker run --entrypoint sh -v a:b image -c X", "docker run --entrypoint=bash image -c X",
			"podman exec -it box sh -c X", "kubectl exec pod -- sh -c X", "strace -o log sh -c X",
			"make note MSG=X", "make -C sub MSG:=X", "gmake --eval=X", "nice make -- MSG=X", "./wrap.sh make MSG=X",
			"git rebase HEAD~1 --exec X", "git -C sub rebase -ix X", "git rebase --exec=X", "git rebase -xX",
			"docker run image git rebase -x X", "git submodule foreach --recursive X", "git bisect run sh -c X",
			"git filter-branch --msg-filter X", "git difftool -x X", "git fetch --upload-pack=X", "git push --receive-pack X",
			"git -c alias.a=!X a", "git -c core.sshCommand=X fetch", "git config --local core.editor X",
			"go test -exec X", "go build -toolexec=X", "npx -c X", "npm exec --call X", "nix-shell --run X",
			"tar -xf a.tar --to-command=X", "rsync -ave X a b", "rg --pre X a", "hyperfine -w 1 true X", "cargo watch -s X",
		},
		"possible script": {"./tool -q ssh host X", "./tool -l awk X"},
		"program": {
			"X", "./bin/X arg", "env X", "env A=1 X", "sudo -u root X", "timeout 10 X", "xargs -0 X", "timeout M...",
			"flock lock X", "chroot /srv X", "docker exec -u root box X", "docker run --entrypoint X image", "kubectl exec pod -- X",
			"find . -name a -exec X ;", "git bisect run X", "poetry run X", "npx X",
		},
		"option": {
			"sh M...", "bash -eu M...", "sudo sh M...", "./wrap.sh sh M...", "docker run image sh M...", "python3 M...", "node M",
			"make M", "make test-M", "make M...", "git M...", "git -c M status", "git rebase M",
		},
		"possible option": {
			"sh M", "sh X...", "perl -e script M", "node -e script M", "git push origin M", "go test M...", "ssh M uptime",
			"sed -i s/a/M file", "sed -e M file",
		},
		"data": {
			"echo X", "git -c X commit", "grep -e X", "sh -c script sh X", "sh -c script X", "sh -c script sh -c X",
			"bash script.sh -c X", "bash -o X script.sh", "env A=X make", "sudo -u X make", "timeout 5 make X",
			"python -c script M", "python -m pytest -c X", "python tool.py -c X", "node -e script X", "node tool.js -e X",
			"perl -e script X", "awk -v a=X script X", "pwsh -File a.ps1 X", "ssh X uptime",
			"sh -c script sh M...", "sh run.sh M...", "bash X M", "python3 X M...", "python3 ./M", "python3 -- M",
			"node -e script -- M", "bash -n M...", "node --check M",
			"gh pr create --label ssh --title M --body M", "gh issue create -l ssh -t M -b M", "gh pr create -l sh -c M",
			"./post.sh --label ssh M M", "./post.sh ssh --title M --body M", "./post.sh ssh M M", "./post.sh --lang python -c M",
			"./post.sh python M", "./post.sh sh M", "./post.sh make M", "./post.sh watch M", "./post.sh env M", "echo ssh host M",
			"git commit -m ssh -m M -m M", "git commit -c M", "git -c user.name=M commit -m M", "git config user.name M",
			"git rebase --onto M main", "git rebase -Xsubtree=M main", "git push origin refs/heads/M", "git push origin -- M",
			"git add M...", "git log --grep make a=M", "make -C M test", "make -j X", "go test -run M", "go run ./tool -exec M",
			"find . -exec make ; -name M", "flock M make", "strace -o M make", "npx --yes prettier -c M", "npm run watch M",
			"parallel gzip ::: M", "rsync -a -- M b", "sed s/a/X file", "sed -n 1p -- M", "docker run --name ssh image M M",
		},
	} {
		for _, command := range commands {
			got, _ := read(command)
			assert.Equal(t, want, describe(got), command)
		}
	}
}

func TestStdin(t *testing.T) {
	for want, commands := range map[string][]string{
		"script": {
			"sh", "bash -eu", "bash -s arg", "bash -es", "sudo env sh", "python3 -", "python3 - arg", "node", "sh /dev/stdin",
			"docker run -i image sh", "docker exec -i box python", "docker run -i --entrypoint sh image", "kubectl exec -i pod -- sh",
			"flock lock sh", "taskset -c 0 perl", "unshare -U sh", "unshare -U", "sudo -s", "su root", "at now", "parallel",
			"./wrap.sh sh", "./wrap.sh a b bash --norc", "./wrap.sh python3", "./wrap.sh python -", "./wrap.sh -- node",
			"./tool exec ruby", "sh wrap.sh sh", "X sh", "uv run --quiet python",
			"ssh host", "ssh host sh", "ssh host bash_-s", "make -f -", "awk -f /dev/stdin", "pwsh -Command -",
			"xargs -0 sh -c", "xargs -n 1 python3 -c", "xargs -0 env sh -c", "./wrap.sh xargs sh -c", "xargs ssh host echo",
			"xargs -I {} sh -c echo{}", "xargs -I% sh -c echo%", "xargs -i sh -c {}", "xargs --replace=@ sh -c @",
			"xargs -0I{} make A={}", "xargs git rebase --exec",
		},
		"possible script": {"./format.sh python", "./tool -l sh", "./tool sh --verbose"},
		"program":         {"xargs env", "xargs timeout 5", "xargs -I {} {} arg"},
		"option":          {"xargs sh", "xargs python3", "xargs make", "xargs -I {} node {}"},
		"data": {
			"cat", "grep sh", "sh script.sh", "sh -c cat", "sh -c cat sh", "python3 X", "python3 -m json.tool", "python3 tool.py -",
			"perl -pe script", "perl -pe script -", "node -e script", "awk script", "X", "bash -n", "timeout 5 grep -c bash",
			"xargs", "xargs -0", "xargs rm", "xargs -I {} sh -c script sh {}", "xargs -0 sh -c script sh", "xargs sh run.sh",
			"xargs -I {} make test", "xargs git add", "tee sh", "gh pr create -F - --label sh", "./post.sh --label sh",
			"shellcheck -s bash -", "git commit -F - sh", "ssh host cat", "ssh host grep sh", "./post.sh ssh", "sudo -S -v",
			"su -c cat", "parallel gzip", "flock lock cat", "make test", "unshare -U cat",
		},
	} {
		for _, command := range commands {
			_, got := read(command)
			assert.Equal(t, want, describe(got), command)
		}
	}
}

func FuzzNext(f *testing.F) {
	f.Add("env -S xargs -I sh -ceo X - --=")
	f.Add("./a docker run --entrypoint=sh M... git -cM ssh h make_-f -")
	f.Fuzz(func(_ *testing.T, command string) { read(command) })
}
