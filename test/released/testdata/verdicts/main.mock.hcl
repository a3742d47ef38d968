mock "code" {
  reply {
    write "notes.txt" { content = "First\n" }
  }

  reply {
    write "notes.txt" { content = "Second\n" }
  }
}

mock "qe" {
  reply {
    verdict = { grade = "A" }
  }
}
