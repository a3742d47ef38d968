package crash

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"dzplan/runtime/run"
)

// mountsVariable names the dzplan to try, for a test binary that may mount.
const mountsVariable = "DZPLAN_IN_MOUNT_NAMESPACE"

// fillDisks runs onSmallDisks in a mount namespace of its own, if it can have one.
func (c *campaign) fillDisks(t *testing.T) {
	t.Parallel()
	unshare := func(args ...string) *exec.Cmd {
		return exec.Command("unshare", append([]string{"--map-root-user", "--mount"}, args...)...)
	}
	if err := unshare("mount", "-t", "tmpfs", "none", t.TempDir()).Run(); err != nil {
		t.Logf("limiting files instead, for want of a mount namespace: %v", err)
		c.limitFiles(t)
		return
	}
	self, err := os.Executable()
	require.NoError(t, err)
	cmd := unshare(self, "-test.run=TestCampaign", fmt.Sprint("-seed=", *seed), fmt.Sprint("-disks=", disks()),
		"-test.parallel="+flag.Lookup("test.parallel").Value.String())
	cmd.Env = append(os.Environ(), mountsVariable+"="+c.dzplan)
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
}

// inMountNamespace does the work of the process that fillDisks starts, if this is it.
func inMountNamespace(t *testing.T) bool {
	dzplan := os.Getenv(mountsVariable)
	if dzplan != "" {
		onSmallDisks(t, dzplan)
	}
	return dzplan != ""
}

// onSmallDisks runs the plan in a project whose disk has less room than the
// run needs, and then makes room.
func onSmallDisks(t *testing.T, dzplan string) {
	c := newCampaign(t, dzplan)
	roomy := c.onDisk(t)
	before := roomy.used()
	c.runUndisturbed(roomy)
	needed := roomy.used() - before

	for n := range int64(disks()) {
		t.Run(fmt.Sprint(n+1), func(t *testing.T) {
			t.Parallel()
			tr := c.onDisk(t)
			// Each trial takes its room from another stretch of what is needed.
			room := (n*needed + rand.New(rand.NewPCG(*seed, uint64(n))).Int64N(needed)) / int64(disks())
			tr.Logf("%d bytes free, of %d needed", room, needed)
			tr.resize(tr.used() + room)
			end := tr.sit(tr.goOn()...)
			if room < needed/2 {
				require.NotEqual(t, run.Completed, end.Status)
			}
			tr.resize(ample)
			tr.noteFullDisk(end)
			tr.judge()
		})
	}
}

const ample = 64 << 20

// onDisk returns a trial whose project is a file system of its own.
func (c *campaign) onDisk(t *testing.T) *trial {
	dir := t.TempDir()
	project := filepath.Join(dir, "project")
	require.NoError(t, os.Mkdir(project, 0o755))
	require.NoError(t, unix.Mount("none", project, "tmpfs", 0, fmt.Sprint("size=", ample)))
	t.Cleanup(func() { require.NoError(t, unix.Unmount(project, unix.MNT_DETACH)) })
	return c.newTrial(t, dir)
}

func (tr *trial) resize(size int64) {
	require.NoError(tr, unix.Mount("none", tr.project, "tmpfs", unix.MS_REMOUNT, fmt.Sprint("size=", size)))
}

func (tr *trial) used() int64 {
	var disk unix.Statfs_t
	require.NoError(tr, unix.Statfs(tr.project, &disk))
	return int64(disk.Blocks-disk.Bfree) * int64(disk.Bsize) //nolint:unconvert // Bsize has 32 bits on some machines
}
