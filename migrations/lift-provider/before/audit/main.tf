variable "account_id" {
  type = string
}

# Audit logs live in their own account.
provider "aws" {
  region = "eu-west-1"

  assume_role {
    role_arn = "arn:aws:iam::${var.account_id}:role/deploy"
  }
}

resource "aws_cloudwatch_log_group" "trail" {
  name = "trail"
}
