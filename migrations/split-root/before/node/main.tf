terraform {
  required_version = ">= 1.5"

  backend "s3" {
    bucket = "example-state"
    key    = "node.tfstate"
  }
}

variable "name" {
  description = "Names the log group."
  type        = string
}

variable "region" {
  type = string
}

provider "aws" {
  region = var.region
}

resource "aws_cloudwatch_log_group" "this" {
  name = var.name
}

output "arn" {
  value = aws_cloudwatch_log_group.this.arn
}
