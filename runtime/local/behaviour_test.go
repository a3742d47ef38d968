package local_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"dzplan/admit"
	"dzplan/runtime/local"
	"dzplan/runtime/run"
	"dzplan/test/hosttest"
	"dzplan/test/testenv"
)

func TestBehaviour(t *testing.T) {
	environ := append(testenv.Sandbox(t, hosttest.Path(t)), hosttest.SecretVariable+"="+hosttest.Secret)
	hosttest.Run(t, func(_ *testing.T, root string) hosttest.Host {
		return subject{local.New(root, local.Options{Environ: environ, Admit: admit.Plan}), root}
	})
}

type subject struct {
	*local.Host
	root string
}

func (s subject) Inspect(_ context.Context, id string) (*run.View, error) { return s.Host.Inspect(id) }

func (s subject) File(_, name string) string {
	content, _ := os.ReadFile(filepath.Join(s.root, name)) // one that is absent has none
	return string(content)
}
