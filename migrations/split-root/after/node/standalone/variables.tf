variable "name" {
  description = "Names the log group."
  type        = string
}

variable "region" {
  type = string
}
