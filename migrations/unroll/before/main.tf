locals {
  regions = {
    ireland  = "eu-west-1"
    virginia = "us-east-1"
  }
}

module "site" {
  source   = "./site"
  for_each = local.regions

  name   = "site-${each.key}"
  region = each.value
}

output "arns" {
  value = { for key, site in module.site : key => site.arn }
}
