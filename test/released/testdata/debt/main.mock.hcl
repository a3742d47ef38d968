mock "draft" {
  reply {
    text = "Done."
    write "notes.txt" {
      content = "Notes\n"
    }
  }
}

mock "qe" {
  reply {
    verdict = { grade = "B" }
  }
}

mock "style" {
  reply {
    verdict = { grade = "A" }
  }
}
