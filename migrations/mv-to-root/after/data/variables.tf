variable "size" {
  type    = number
  default = 100
}
