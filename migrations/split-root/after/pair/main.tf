provider "aws" {
  alias  = "node"
  region = "us-east-1"
}

module "node" {
  source = "../node"

  name   = "red"
  region = "us-east-1"

  providers = {
    aws = aws.node
  }
}
