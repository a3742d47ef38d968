package values

import (
	"strconv"
	"strings"

	"dzplan/internal/types"
)

// noun names the type in a sentence, such as "a list".
func noun(t *types.Type) string {
	switch t.Kind {
	case types.KindNull:
		return "null"
	case types.KindEnum:
		quoted := make([]string, len(t.Values))
		for i, v := range t.Values {
			quoted[i] = strconv.Quote(v)
		}
		return "one of " + strings.Join(quoted, ", ")
	case types.KindTuple:
		return "a list of " + strconv.Itoa(len(t.Elems))
	case types.KindObject, types.KindMap:
		return "an object"
	}
	return "a " + string(t.Kind)
}

// excerpt quotes the start of a text for an error message.
func excerpt(s string) string {
	const longest = 60
	if len(s) > longest {
		return strconv.Quote(strings.ToValidUTF8(s[:longest], "")) + "..."
	}
	return strconv.Quote(s)
}
