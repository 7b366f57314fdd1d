//go:build !unix

package folder

// HandOver has nothing to do where there are no container actions.
func (Folder) HandOver() error { return nil }
