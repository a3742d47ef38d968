package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io/fs"
	"os"
	"time"
)

// modified is the date of every file, so that one commit always produces the same bytes.
var modified = time.Date(2020, time.January, 1, 0, 0, 0, 0, time.UTC)

type file struct {
	name    string
	mode    fs.FileMode
	content []byte
}

// readFiles returns the files in dir that match the patterns.
func readFiles(dir string, mode fs.FileMode, patterns ...string) (files []file, err error) {
	root := os.DirFS(dir)
	for _, pattern := range patterns {
		names, _ := fs.Glob(root, pattern) // the pattern is well formed
		for _, name := range names {
			if info, err := fs.Stat(root, name); err == nil && info.IsDir() {
				continue
			}
			content, err := fs.ReadFile(root, name)
			if err != nil {
				return nil, err
			}
			files = append(files, file{name, mode, content})
		}
	}
	return files, nil
}

func packTar(directory string, files []file) ([]byte, error) {
	var packed bytes.Buffer
	compressor := gzip.NewWriter(&packed)
	w := tar.NewWriter(compressor)
	for _, f := range files {
		header := &tar.Header{
			Name:    directory + "/" + f.name,
			Mode:    int64(f.mode),
			Size:    int64(len(f.content)),
			ModTime: modified,
		}
		if err := w.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := w.Write(f.content); err != nil {
			return nil, err
		}
	}
	err := errors.Join(w.Close(), compressor.Close())
	return packed.Bytes(), err
}

func packZip(directory string, files []file) ([]byte, error) {
	var packed bytes.Buffer
	w := zip.NewWriter(&packed)
	for _, f := range files {
		header := &zip.FileHeader{Name: directory + "/" + f.name, Method: zip.Deflate, Modified: modified}
		header.SetMode(f.mode)
		entry, err := w.CreateHeader(header)
		if err != nil {
			return nil, err
		}
		if _, err := entry.Write(f.content); err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return packed.Bytes(), err
}
