variable "zones" {
  description = "The availability zones to use."
  type        = list(string)
}

resource "aws_vpc" "main" {
  cidr_block = "10.0.0.0/16"
}

module "subnets" {
  source = "./modules/subnets"

  zones  = var.zones
  vpc_id = aws_vpc.main.id
}

output "subnet_ids" {
  value = module.subnets.private_subnet_ids
}
