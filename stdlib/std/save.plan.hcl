plan "save" {
  description = "Writes a text to a file in the workspace, making its directory if need be."
}

input "path" {
  type = string
}

input "text" {
  type = string
}

save "write" {
  path = input.path
  text = input.text
}

invariant "no_model_is_called" {
  rule = "no agent"
}
