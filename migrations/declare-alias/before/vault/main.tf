terraform {
  required_providers {
    aws = {
      source = "hashicorp/aws"
    }
  }
}

provider "aws" {
  alias = "mirror"
}

resource "aws_cloudwatch_log_group" "mirror" {
  provider = aws.mirror
  name     = "vault"
}
