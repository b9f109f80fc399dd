terraform {
  required_providers {
    aws = {
      source  = "hashicorp/aws"
      version = "~> 5.0"
    }
  }
}

provider "aws" {
  region = "us-west-2"
}

resource "aws_cloudwatch_log_group" "app" {
  name              = "/shop/app"
  retention_in_days = 30
}

module "cdn" {
  source = "./modules/cdn"
  name   = "shop"
}

module "backups" {
  source = "./modules/backups"
  name   = "shop"
  region = "eu-west-1"
}
