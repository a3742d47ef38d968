package effect

func replaceInLists(replace func(string) string, lists ...[]string) {
	for _, list := range lists {
		for i, text := range list {
			list[i] = replace(text)
		}
	}
}

func replaceInPatches(replace func(string) string, patches []Patch) {
	for i := range patches {
		patches[i].Path = replace(patches[i].Path)
	}
}

func replaceInAttachments(replace func(string) string, attachments []Attachment) {
	for i := range attachments {
		a := &attachments[i]
		a.Text = replace(a.Text)
		a.File = replace(a.File)
		if a.Patch != nil {
			a.Patch.Path = replace(a.Patch.Path)
		}
	}
}
