terraform {
  required_providers {
    aws = {
      source                = "hashicorp/aws"
      configuration_aliases = [aws.mirror]
    }
  }
}

resource "aws_cloudwatch_log_group" "mirror" {
  provider = aws.mirror
  name     = "vault"
}
