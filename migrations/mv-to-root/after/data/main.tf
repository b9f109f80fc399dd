resource "terraform_data" "db" {
  input = var.size
}
