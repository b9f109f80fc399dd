variable "region" {
  type = string
}

resource "aws_cloudwatch_log_group" "main" {
  name = "main"
}

resource "aws_cloudwatch_log_group" "replica" {
  provider = aws.replica
  name     = "replica"
}
