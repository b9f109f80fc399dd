variable "name" {
  type = string
}

variable "region" {
  type = string
}

provider "aws" {
  region = var.region
}

resource "aws_cloudwatch_log_group" "jobs" {
  name              = "/${var.name}/backups"
  retention_in_days = 90
}

resource "aws_sns_topic" "failures" {
  name = "${var.name}-backup-failures"
}
