package tree

// CacheFile returns the file in which the project's index is saved between runs.
func CacheFile(s *Store) string { return s.directoryScanner(s.Root).cache }

// SetBeforeStep has f called before each step of a delivery.
func SetBeforeStep(dl *Deliverer, f func()) { dl.beforeStep = f }
