mock "extend" {
  reply {
    text = "Done."
    write "two.txt" {
      content = "two\n"
    }
  }
}
