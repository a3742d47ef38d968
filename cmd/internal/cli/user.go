package cli

import (
	"cmp"
	"context"
	"os"
	"os/user"
	"strings"
)

// UserName names the person who runs the command: as git would name them in the project, or else by their login.
func UserName(root string) string {
	git := Git(context.Background(), root, "-c", "user.useConfigOnly=true", "var", "GIT_AUTHOR_IDENT")
	ident, _ := git.Output() // empty without git or an identity
	if name, _, found := strings.Cut(string(ident), ">"); found {
		return name + ">"
	}
	if account, err := user.Current(); err == nil {
		return account.Username
	}
	return cmp.Or(os.Getenv("USER"), "unknown")
}
