# Never replace it.
resource "aws_db_instance" "orders" {
  instance_class    = "db.t4g.small"
  allocated_storage = var.size # in gigabytes
}

variable "size" {
  default = 20
}
