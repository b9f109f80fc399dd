terraform {
  required_providers {
    aws = { source = "hashicorp/aws", version = "~> 6.0" }
  }
}

provider "aws" {
  region = "eu-west-1"
}

resource "aws_cloudfront_key_value_store" "redirects" {
  name = "redirects"
}

output "store" {
  value = aws_cloudfront_key_value_store.redirects.name
}
