variable "names" {
  default = ["web", "api"]
}

resource "terraform_data" "db" {
  triggers_replace = "orders-primary"
}

resource "terraform_data" "queue" {
  count = length(var.names)

  triggers_replace = "shop-${var.names[count.index]}"
}
