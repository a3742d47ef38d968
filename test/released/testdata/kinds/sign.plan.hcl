plan "sign" {}

input "topic" {
  type = string
}

agent "compose" {
  model  = "gemini"
  prompt = "Sign a note about ${input.topic}."
}

output "signature" {
  value = agent.compose.text
}
