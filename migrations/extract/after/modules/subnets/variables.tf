variable "zones" {
  description = "The availability zones to use."
  type        = list(string)
}

variable "vpc_id" {
  type = string
}
