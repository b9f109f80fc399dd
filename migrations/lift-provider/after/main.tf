provider "aws" {
  region = "us-west-2"
}

# Audit logs live in their own account.
provider "aws" {
  alias  = "eu_west_1"
  region = "eu-west-1"

  assume_role {
    role_arn = "arn:aws:iam::222222222222:role/deploy"
  }
}

module "audit" {
  source     = "./audit"
  account_id = "222222222222"

  providers = {
    aws = aws.eu_west_1
  }
}
