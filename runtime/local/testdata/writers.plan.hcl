plan "writers" {}

backend "writer" {
  protocol = "command"
  family   = "one"
  command  = ["unused"]
}

loop "each" {
  max = 3

  agent "write" {
    model  = "writer"
    prompt = "Write."
    writes = ["**"]
  }
}
