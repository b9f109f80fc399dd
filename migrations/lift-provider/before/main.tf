provider "aws" {
  region = "us-west-2"
}

module "audit" {
  source     = "./audit"
  account_id = "222222222222"
}
