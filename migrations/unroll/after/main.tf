locals {
  regions = {
    ireland  = "eu-west-1"
    virginia = "us-east-1"
  }
}

provider "aws" {
  alias  = "eu_west_1"
  region = local.regions["ireland"]
}

module "site_ireland" {
  source = "./site"

  name   = "site-ireland"
  region = local.regions["ireland"]

  providers = {
    aws = aws.eu_west_1
  }
}

provider "aws" {
  alias  = "us_east_1"
  region = local.regions["virginia"]
}

module "site_virginia" {
  source = "./site"

  name   = "site-virginia"
  region = local.regions["virginia"]

  providers = {
    aws = aws.us_east_1
  }
}

output "arns" {
  value = { for key, site in { ireland = module.site_ireland, virginia = module.site_virginia } : key => site.arn }
}
