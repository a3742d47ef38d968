package drivers

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"image"
	_ "image/gif" // for DecodeConfig
	_ "image/jpeg"
	_ "image/png"
	"os"
	"path/filepath"
)

// The largest image that Claude Code sends unchanged. It has no setting for these.
const (
	claudeImageBytes  = 500 << 10
	claudeImagePixels = 2000
)

var claudeInputSyntax = lazyRegexp(`^\s*/|(?:^|\s)@[^\s@]`)

// addInput sets stdin. As plain input, a leading slash is a command and @path a
// file to inline. A message marked as composed by a program reaches the model as it is.
func (c *claudeCall) addInput() error {
	type object = map[string]any
	c.input = c.req.Prompt
	if len(c.req.Images) == 0 && !claudeInputSyntax().MatchString(c.input) {
		return nil
	}
	var blocks []object
	for _, attached := range c.req.Images {
		data, err := os.ReadFile(attached.Path)
		if err != nil {
			return err
		}
		if claudeCompresses(data) {
			c.notices = append(c.notices, fmt.Sprintf(
				"Claude Code compresses %s for the model, as it does any image over %d KiB or %d pixels on a side",
				filepath.Base(attached.Path), claudeImageBytes>>10, claudeImagePixels))
		}
		source := object{"type": "base64", "media_type": attached.MediaType, "data": data}
		blocks = append(blocks, object{"type": "image", "source": source})
	}
	var content any = c.input
	if blocks != nil {
		content = append(blocks, object{"type": "text", "text": cmp.Or(c.input, "See the attached images.")})
	}
	message, err := json.Marshal(object{
		"type": "user", "client_composed": true, "message": object{"role": "user", "content": content},
	})
	c.input = string(message) + "\n"
	c.add("--input-format", "stream-json")
	return err
}

func claudeCompresses(data []byte) bool {
	size, _, _ := image.DecodeConfig(bytes.NewReader(data)) // zero for another format
	return len(data) > claudeImageBytes || max(size.Width, size.Height) > claudeImagePixels
}
