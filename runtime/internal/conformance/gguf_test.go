//go:build unix

package conformance

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
)

// The size of the tiny model.
const (
	modelWidth   = 32
	modelContext = 4096
)

// The types of GGUF values.
const (
	ggufUint32  uint32 = 4
	ggufInt32   uint32 = 5
	ggufFloat32 uint32 = 6
	ggufString  uint32 = 8
	ggufArray   uint32 = 9
)

// A ggufFile is a model in GGUF, version 3.
type ggufFile struct {
	metadata, tensorInfo, data []byte
	keys, tensors              uint64
}

func ggufAppend(out []byte, values ...any) []byte {
	for _, value := range values {
		switch value := value.(type) {
		case string:
			out = append(binary.LittleEndian.AppendUint64(out, uint64(len(value))), value...)
		case []string:
			for _, text := range value {
				out = ggufAppend(out, text)
			}
		default:
			out, _ = binary.Append(out, binary.LittleEndian, value) // every value has a fixed size
		}
	}
	return out
}

func (f *ggufFile) set(key string, typeAndValue ...any) {
	f.keys++
	f.metadata = ggufAppend(ggufAppend(f.metadata, key), typeAndValue...)
}

// addTensor adds float32 weights, in rows as wide as the model. Such a row keeps the data aligned.
func (f *ggufFile) addTensor(name string, weights []float32) {
	const float32Tensor = uint32(0)
	f.tensors++
	shape := []uint64{modelWidth, uint64(len(weights) / modelWidth)}
	f.tensorInfo = ggufAppend(f.tensorInfo, name+".weight", uint32(len(shape)), shape, float32Tensor, uint64(len(f.data)))
	f.data = ggufAppend(f.data, weights)
}

func (f *ggufFile) bytes() []byte {
	const alignment = 32
	head := ggufAppend([]byte("GGUF"), uint32(3), f.tensors, f.keys, f.metadata, f.tensorInfo)
	padding := make([]byte, (alignment-len(head)%alignment)%alignment)
	return ggufAppend(head, padding, f.data)
}

// tinyModel returns a one-layer Llama model with random weights and a token for each byte.
// The first component of every embedding is large, so the first column of the output
// layer acts as a bias, which keeps replies short and printable.
func tinyModel() []byte {
	const unknown, control, normal, byteToken = 2, 3, 1, 6
	tokens := []string{"<unk>", "<s>", "</s>", "▁"}
	kinds := []int32{unknown, control, control, normal}
	bias := []float32{-9, -9, 0.2, 0}
	for b := range 256 {
		tokens = append(tokens, fmt.Sprintf("<0x%02X>", b))
		kinds = append(kinds, byteToken)
		switch {
		case b == '"', b == ']', b == '}', b == ',':
			bias = append(bias, 0.4)
		case b >= 'a' && b <= 'z', b >= '0' && b <= '9':
			bias = append(bias, 0)
		default:
			bias = append(bias, -3)
		}
	}

	var f ggufFile
	f.set("general.architecture", ggufString, "llama")
	f.set("llama.context_length", ggufUint32, uint32(modelContext))
	f.set("llama.embedding_length", ggufUint32, uint32(modelWidth))
	f.set("llama.feed_forward_length", ggufUint32, uint32(modelWidth))
	f.set("llama.block_count", ggufUint32, uint32(1))
	f.set("llama.attention.head_count", ggufUint32, uint32(1))
	f.set("llama.attention.layer_norm_rms_epsilon", ggufFloat32, float32(1e-5))
	f.set("tokenizer.ggml.model", ggufString, "llama")
	f.set("tokenizer.ggml.tokens", ggufArray, ggufString, uint64(len(tokens)), tokens)
	f.set("tokenizer.ggml.token_type", ggufArray, ggufInt32, uint64(len(kinds)), kinds)

	source := rand.New(rand.NewPCG(1, 2))
	random := func(rows int, mean float32) []float32 {
		weights := make([]float32, rows*modelWidth)
		for i := range weights {
			weights[i] = mean + float32(source.NormFloat64())/50
		}
		return weights
	}
	embeddings := random(len(tokens), 0)
	output := random(len(tokens), 0)
	for i := range tokens {
		embeddings[i*modelWidth] = 1
		output[i*modelWidth] = bias[i]
	}
	f.addTensor("token_embd", embeddings)
	f.addTensor("output", output)
	for _, name := range []string{"output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"} {
		f.addTensor(name, random(1, 1))
	}
	for _, name := range []string{"attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"} {
		f.addTensor("blk.0."+name, random(modelWidth, 0))
	}
	return f.bytes()
}
