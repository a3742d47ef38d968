package perform

import (
	"cmp"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"dzplan/internal/glob"
	"dzplan/internal/vendors"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/prompt"
	"dzplan/runtime/run"
)

// imageEndings has the endings of the images that models take, by media type. CLIs go by the ending.
var imageEndings = map[string][]string{
	"image/png": {".png"}, "image/jpeg": {".jpg", ".jpeg"}, "image/gif": {".gif"}, "image/webp": {".webp"},
}

// attachFiles copies the call's files byte for byte, and takes them out of its attachments.
func (in *callInputs) attachFiles(c *effect.Call, req *backend.Request) (prompt.Files, error) {
	files := prompt.Files{Names: prompt.Names{}}
	for _, name := range c.Files {
		path, err := in.h.attachable(req.Dir, name)
		if err == nil {
			err = in.copyFile(&files, req, filepath.Base(name), path)
		}
		if err != nil {
			return files, err
		}
	}
	var texts []effect.Attachment
	for _, a := range c.Attach {
		if a.File == "" || strings.HasPrefix(mediaType(a.File), "text/") {
			texts = append(texts, a)
		} else if err := in.copyFile(&files, req, a.Name, a.File); err != nil {
			return files, err
		}
	}
	c.Attach = texts
	return files, nil
}

// attachable returns the path of a file in the workspace, or of one that the run made.
func (h *handler) attachable(workspace, name string) (string, error) {
	path := name
	if inRun, err := filepath.Rel(h.cfg.RunDir, name); err != nil || !filepath.IsLocal(inRun) {
		if err := confinePath(workspace, name); err != nil {
			return "", err
		}
		path = filepath.Join(workspace, name)
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return "", run.Failf(run.BadValue, "`attach_files` names %q, which is not a file in the workspace", name)
	}
	return path, nil
}

func confinePath(workspace, name string) error {
	if err := glob.CheckPath(name); err != nil {
		return run.Failf(run.PathEscape, "%v", err)
	}
	return confine(workspace, name)
}

func (in *callInputs) copyFile(files *prompt.Files, req *backend.Request, title, source string) error {
	media := mediaType(source)
	endings, isImage := imageEndings[media]
	name := title
	if isImage && !slices.Contains(endings, strings.ToLower(filepath.Ext(name))) {
		name += endings[0]
	}
	if isImage && !vendors.Supports(req.Backend.Protocol, vendors.Images) {
		return run.Failf(run.BadValue, "%s is an image, which backend %q cannot take; use another route", title, req.Backend.Name)
	}
	path, err := in.Attach(title, files.Names.For(name), func(w io.Writer) error {
		f, err := os.Open(source)
		if err != nil {
			return err
		}
		defer f.Close()
		filter := in.h.secrets.redactor().Writer(w)
		_, err = io.Copy(filter, f)
		return cmp.Or(err, filter.Flush())
	})
	files.Documents = append(files.Documents, prompt.Document{Title: title, Path: path})
	if isImage {
		req.Images = append(req.Images, backend.Image{Path: path, MediaType: media})
	}
	return err
}

// mediaType goes by a file's first bytes. A file that cannot be read fails when it is copied.
func mediaType(path string) string {
	f, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	start, _ := io.ReadAll(io.LimitReader(f, 512))
	return http.DetectContentType(start)
}
