variable "zones" {
  description = "The availability zones to use."
  type        = list(string)
}

resource "aws_vpc" "main" {
  cidr_block = "10.0.0.0/16"
}

resource "aws_subnet" "private" {
  count             = length(var.zones)
  vpc_id            = aws_vpc.main.id
  availability_zone = var.zones[count.index]
  cidr_block        = "10.0.${count.index}.0/24"
}

output "subnet_ids" {
  value = aws_subnet.private[*].id
}
