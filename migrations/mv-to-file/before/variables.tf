variable "size" {
  default = 20
}
