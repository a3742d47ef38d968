package deliver

// SetBeforeStep has f called before each step of a delivery.
func SetBeforeStep(dl *Deliverer, f func()) { dl.beforeStep = f }
