variable "name" {
  type = string
}

# CloudFront only delivers its logs in Virginia.
provider "aws" {
  alias  = "edge"
  region = "us-east-1"
}

resource "aws_cloudwatch_log_group" "edge" {
  provider = aws.edge

  name              = "/${var.name}/edge"
  retention_in_days = 14
}

resource "aws_cloudwatch_log_group" "origin" {
  name              = "/${var.name}/origin"
  retention_in_days = 14
}
