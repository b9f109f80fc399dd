provider "aws" {
  alias  = "ireland"
  region = "eu-west-1"
}

module "vault" {
  source = "./vault"

  providers = {
    aws.mirror = aws.ireland
  }
}
