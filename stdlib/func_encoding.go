package stdlib

import (
	"bytes"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"hash"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/zclconf/go-cty/cty"
	ctylib "github.com/zclconf/go-cty/cty/function/stdlib"

	"dzplan/internal/types"
	"dzplan/internal/values"
)

func encodingFuncs() []*Function {
	text := []Param{textParam("string")}
	one := []Param{param("value", types.Any).orNull()}
	return []*Function{
		{
			Name: "jsonencode", Doc: "The value as JSON on one line. A patch is written as its file's path.",
			Params: one, returns: types.String, impl: jsonEncode,
		},
		{
			Name: "jsondecode", Doc: "The value that a JSON text spells.", Params: text, returns: types.Any,
			impl: func(args []cty.Value) (cty.Value, error) {
				return values.Decode(types.Any, []byte(args[0].AsString()))
			},
		},
		{Name: "yamlencode", Doc: "The value as YAML.", Params: one, returns: types.String, impl: yamlEncode},
		{
			Name: "yamldecode", Doc: "The value that one YAML 1.2 document spells.",
			Params: text, returns: types.Any, impl: yamlDecode,
		},
		{
			Name: "csvdecode", Doc: "The rows of a CSV text, keyed by its first line.",
			Params: text, returns: types.List(types.Any), impl: csvDecode,
		},
		textFunc("urlencode", "The string escaped for a URL's query.", url.QueryEscape),
		{
			Name: "urldecode", Doc: "The UTF-8 text that a string escaped for a URL's query holds.",
			Params: text, returns: types.String, impl: decoding(url.QueryUnescape),
		},
		textFunc("base64encode", "The string's UTF-8 bytes in Base64.", func(s string) string {
			return base64.StdEncoding.EncodeToString([]byte(s))
		}),
		{
			Name: "base64decode", Doc: "The UTF-8 text that a Base64 string holds.",
			Params: text, returns: types.String, impl: decoding(base64Decode),
		},
	}
}

func hashFuncs() []*Function {
	digest := func(name, doc string, newHash func() hash.Hash, encode func([]byte) string) *Function {
		return textFunc(name, doc, func(s string) string {
			h := newHash()
			h.Write([]byte(s))
			return encode(h.Sum(nil))
		})
	}
	return []*Function{
		digest("md5", "The string's MD5 hash in hexadecimal.", md5.New, hex.EncodeToString),
		digest("sha1", "The string's SHA-1 hash in hexadecimal.", sha1.New, hex.EncodeToString),
		digest("sha256", "The string's SHA-256 hash in hexadecimal.", sha256.New, hex.EncodeToString),
		digest("sha512", "The string's SHA-512 hash in hexadecimal.", sha512.New, hex.EncodeToString),
		digest("base64sha256", "The string's SHA-256 hash in Base64.", sha256.New, base64.StdEncoding.EncodeToString),
		digest("base64sha512", "The string's SHA-512 hash in Base64.", sha512.New, base64.StdEncoding.EncodeToString),
	}
}

func jsonEncode(args []cty.Value) (cty.Value, error) {
	data, err := values.Encode(args[0])
	var escaped bytes.Buffer
	json.HTMLEscape(&escaped, data) // as Terraform does
	return cty.StringVal(escaped.String()), err
}

func csvDecode(args []cty.Value) (cty.Value, error) {
	if s := args[0].AsString(); strings.Count(s, ",")+strings.Count(s, "\n") > maxElems {
		return cty.NilVal, values.ErrTooLarge
	}
	return ctylib.CSVDecodeFunc.Call([]cty.Value{cty.StringVal(strings.TrimPrefix(args[0].AsString(), "\ufeff"))})
}

func base64Decode(s string) (string, error) {
	data, err := base64.StdEncoding.DecodeString(s)
	return string(data), err
}

// decoding makes a function that refuses a result that is not text.
func decoding(decode func(string) (string, error)) func([]cty.Value) (cty.Value, error) {
	return func(args []cty.Value) (cty.Value, error) {
		text, err := decode(args[0].AsString())
		if err != nil {
			return cty.NilVal, &ArgError{0, err}
		}
		if !utf8.ValidString(text) {
			return cty.NilVal, argErrorf(0, "does not hold UTF-8 text")
		}
		return cty.StringVal(text), nil
	}
}
