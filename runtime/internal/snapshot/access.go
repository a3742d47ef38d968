package snapshot

import (
	"maps"
	"path/filepath"

	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/recordfile"
	"dzplan/runtime/internal/workdir"
)

// accessFile is the file in a run's directory that lists unusual permissions and owners.
const accessFile = "access.json"

// Access returns the unusual permissions and owners that the project's files had when
// the run was started or resumed. Trees do not hold them, and a revert needs them
// for a file that a stage has deleted.
func (s *Store) Access() (workdir.AccessByPath, error) {
	known, err := recordfile.Read[workdir.AccessByPath](filepath.Join(s.RunDir, accessFile))
	if known == nil {
		return workdir.AccessByPath{}, err
	}
	return *known, nil
}

// recordAccess adds the files of a scan of the project to what Access returns.
func (s *Store) recordAccess(names []string, stamps []workdir.Stamp) error {
	project, err := workdir.Lstat(s.Root)
	if err != nil {
		return err
	}
	found := workdir.AccessByPath{}
	for i, st := range stamps {
		if st.Mode.IsFile() && !st.IsUsual(project.Access) {
			found[effect.FileName(names[i])] = st.Access
			found.AddParents(s.Root, names[i])
		}
	}
	if len(found) == 0 {
		return nil
	}
	known, err := s.Access()
	if err != nil {
		return err
	}
	maps.Copy(known, found)
	return recordfile.Write(filepath.Join(s.RunDir, accessFile), &known)
}
