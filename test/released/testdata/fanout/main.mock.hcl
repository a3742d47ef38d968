mock "describe" {
  reply {
    text = "a letter"
  }
}
