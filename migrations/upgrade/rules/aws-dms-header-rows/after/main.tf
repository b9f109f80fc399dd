terraform {
  required_providers {
    aws = { source = "hashicorp/aws", version = "~> 5.0" }
  }
}

provider "aws" {
  region = "eu-west-1"
}

resource "aws_dms_endpoint" "exports" {
  endpoint_id   = "exports"
  endpoint_type = "target"
  engine_name   = "s3"

  s3_settings {
    bucket_name = "exports"
  }
}
