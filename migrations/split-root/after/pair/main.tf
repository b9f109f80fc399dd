provider "aws" {
  alias  = "us_east_1"
  region = "us-east-1"
}

module "node" {
  source = "../node"

  name   = "red"
  region = "us-east-1"

  providers = {
    aws = aws.us_east_1
  }
}
