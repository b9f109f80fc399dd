provider "aws" {
  alias  = "dns"
  region = "us-east-1"
}

resource "aws_cloudwatch_log_group" "queries" {
  provider = aws.dns
  name     = "queries"
}
