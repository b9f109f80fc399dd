provider "aws" {
  region = var.region
}

module "node" {
  source = "../"

  name   = var.name
  region = var.region

  providers = {
    aws = aws
  }
}
