package stdlib

// YAML goes by way of JSON, so that the two share their limits and their numbers.

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/zclconf/go-cty/cty"
	"go.yaml.in/yaml/v3"

	"dzplan/internal/types"
	"dzplan/internal/values"
)

func yamlEncode(args []cty.Value) (cty.Value, error) {
	node, err := yamlNode(args[0])
	if err != nil {
		return cty.NilVal, err
	}
	var out strings.Builder
	enc := yaml.NewEncoder(&out)
	enc.SetIndent(2)
	enc.CompactSeqIndent()
	err = errors.Join(enc.Encode(node), enc.Close())
	return cty.StringVal(out.String()), err
}

// yamlNode lays a value out as Terraform does: in blocks, with every string quoted.
func yamlNode(v cty.Value) (*yaml.Node, error) {
	if !values.IsSequence(v) && !values.IsMapping(v) {
		data, err := values.Encode(v)
		node := &yaml.Node{Kind: yaml.ScalarNode, Value: string(data)}
		if err != nil || data[0] != '"' {
			return node, err
		}
		err = json.Unmarshal(data, &node.Value)
		node.Style = yaml.DoubleQuotedStyle
		if strings.Contains(node.Value, "\n") {
			node.Style = yaml.LiteralStyle
		}
		return node, err
	}
	node := &yaml.Node{Kind: yaml.SequenceNode}
	if values.IsMapping(v) {
		node.Kind = yaml.MappingNode
	}
	for key, elem := range v.Elements() {
		child, err := yamlNode(elem)
		if err != nil {
			return nil, err
		}
		if node.Kind == yaml.MappingNode {
			node.Content = append(node.Content, &yaml.Node{
				Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: key.AsString(),
			})
		}
		node.Content = append(node.Content, child)
	}
	return node, nil
}

func yamlDecode(args []cty.Value) (cty.Value, error) {
	dec := yaml.NewDecoder(strings.NewReader(args[0].AsString()))
	var document yaml.Node
	if err := dec.Decode(&document); err != nil && !errors.Is(err, io.EOF) {
		return cty.NilVal, &ArgError{0, err}
	}
	if err := dec.Decode(new(yaml.Node)); !errors.Is(err, io.EOF) {
		return cty.NilVal, argErrorf(0, "holds more than one document")
	}
	keepDatesAsText(&document)
	var tree any
	if err := document.Decode(&tree); err != nil {
		return cty.NilVal, &ArgError{0, err}
	}
	size := 0
	tree = withTextKeys(tree, &size)
	if size > values.MaxSize { // aliases repeat text
		return cty.NilVal, values.ErrTooLarge
	}
	data, err := json.Marshal(tree)
	if err != nil {
		return cty.NilVal, &ArgError{0, err}
	}
	return values.Decode(types.Any, data)
}

// keepDatesAsText stops the library from parsing timestamps, which YAML 1.2 does not have.
func keepDatesAsText(node *yaml.Node) {
	if node.Kind == yaml.ScalarNode && node.ShortTag() == "!!timestamp" {
		node.Tag = "!!str"
	}
	for _, child := range node.Content {
		keepDatesAsText(child)
	}
}

// withTextKeys makes decoded YAML fit for JSON, and adds the length of its texts to size.
func withTextKeys(tree any, size *int) any {
	switch tree := tree.(type) {
	case string:
		*size += len(tree)
	case []any:
		for i, elem := range tree {
			tree[i] = withTextKeys(elem, size)
		}
	case map[string]any:
		for key, elem := range tree {
			*size += len(key)
			tree[key] = withTextKeys(elem, size)
		}
	case map[any]any:
		keyed := make(map[string]any, len(tree))
		for key, elem := range tree {
			keyed[fmt.Sprint(key)] = elem
		}
		return withTextKeys(keyed, size)
	}
	return tree
}
