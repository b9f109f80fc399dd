resource "aws_subnet" "private" {
  count             = length(var.zones)
  vpc_id            = var.vpc_id
  availability_zone = var.zones[count.index]
  cidr_block        = "10.0.${count.index}.0/24"
}
