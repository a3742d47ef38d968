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
	c.input = c.req.Prompt
	if c.stdin == nil && len(c.req.Images) == 0 && !claudeInputSyntax().MatchString(c.input) {
		return nil
	}
	var blocks []claudeBlock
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
		source := claudeBlock{"type": "base64", "media_type": attached.MediaType, "data": data}
		blocks = append(blocks, claudeBlock{"type": "image", "source": source})
	}
	c.input = claudeUserLine(c.req.Prompt)
	if blocks != nil {
		c.input = claudeUserLine(append(blocks, claudeBlock{"type": "text", "text": cmp.Or(c.req.Prompt, "See the attached images.")}))
	}
	c.add("--input-format", "stream-json")
	return nil
}

type claudeBlock = map[string]any

func claudeUserLine[T string | []claudeBlock](content T) string {
	line, _ := json.Marshal(claudeBlock{ // it has only strings and bytes
		"type": "user", "client_composed": true, "message": claudeBlock{"role": "user", "content": content},
	})
	return string(line) + "\n"
}

func claudeCompresses(data []byte) bool {
	size, _, _ := image.DecodeConfig(bytes.NewReader(data)) // zero for another format
	return len(data) > claudeImageBytes || max(size.Width, size.Height) > claudeImagePixels
}
