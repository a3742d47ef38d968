package argv

import "strings"

// listed reports whether a word is in a list that is separated by spaces.
func listed(list, word string) bool {
	if word == "" || !strings.Contains(list, word) {
		return false
	}
	return !strings.Contains(word, " ") && strings.Contains(" "+list+" ", " "+word+" ")
}

// findOption finds one of the listed options in a word, and returns where it ends.
func findOption(word, list string) (end int, ok bool) {
	if name, _, _ := strings.Cut(word, "="); listed(list, name) {
		return len(name), true
	}
	return cluster(word, list)
}

// cluster finds one of the listed options among the letters of a word such as -euc.
func cluster(word, list string) (end int, ok bool) {
	if !strings.HasPrefix(word, "-") || strings.HasPrefix(word, "--") {
		return 0, false
	}
	for i := 1; i < len(word) && word[i] != ' '; i++ {
		if listed(list, "-"+word[i:i+1]) {
			return i + 1, true
		}
	}
	return 0, false
}
