terraform {
  required_providers {
    aws = { source = "hashicorp/aws", version = "~> 6.0" }
  }
}

provider "aws" {
  region = "eu-west-1"
}

resource "aws_s3_bucket" "assets" {
  bucket = "assets"
}

data "aws_s3_bucket" "assets" {
  bucket = aws_s3_bucket.assets.id
}

output "region" {
  value = data.aws_s3_bucket.assets.bucket_region
}
