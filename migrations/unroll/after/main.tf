locals {
  regions = {
    ireland  = "eu-west-1"
    virginia = "us-east-1"
  }
}

provider "aws" {
  alias  = "site_ireland"
  region = local.regions["ireland"]
}

module "site_ireland" {
  source = "./site"

  name   = "site-ireland"
  region = local.regions["ireland"]

  providers = {
    aws = aws.site_ireland
  }
}

provider "aws" {
  alias  = "site_virginia"
  region = local.regions["virginia"]
}

module "site_virginia" {
  source = "./site"

  name   = "site-virginia"
  region = local.regions["virginia"]

  providers = {
    aws = aws.site_virginia
  }
}

output "arns" {
  value = { for key, site in { ireland = module.site_ireland, virginia = module.site_virginia } : key => site.arn }
}
