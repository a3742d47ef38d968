# Both reviews record a debt. One is waived before the run is stored.
plan "debt" {}

agent "draft" {
  model  = "opus"
  prompt = "Write notes.txt."
  writes = ["notes.txt"]
}

review "qe" {
  of          = [agent.draft]
  model       = "sonnet"
  same_family = "debt"
}

review "style" {
  of          = [agent.draft]
  model       = "haiku"
  same_family = "debt"
  after       = [review.qe]
}

pause "approve" {
  after = [review.style]
}

output "passed" {
  value = review.qe.ok && review.style.ok
}
