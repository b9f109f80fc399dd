variable "region" {
  type = string
}

provider "aws" {
  region = var.region
}

provider "aws" {
  alias = "replica"
}

resource "aws_cloudwatch_log_group" "main" {
  name = "main"
}

resource "aws_cloudwatch_log_group" "replica" {
  provider = aws.replica
  name     = "replica"
}
