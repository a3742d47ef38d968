package snapshot

// CacheFile returns the file in which the project's index is saved between runs.
func CacheFile(s *Store) string { return s.directoryScanner(s.Root).cache }

const (
	ClaimFile       = claimFile
	ContainerSuffix = containerSuffix
	OrphanGrace     = orphanGrace
	PinsFile        = pinsFile
)

type (
	Claim    = claim
	Worktree = worktree
)

var (
	HostName      = hostName
	RemoveOrphans = removeOrphans
	WorktreeFile  = worktreeFile
)
