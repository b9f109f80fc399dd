variable "size" {
  type    = number
  default = 100
}

resource "terraform_data" "db" {
  input = var.size
}

resource "terraform_data" "api" {
  input = terraform_data.db.id
}
