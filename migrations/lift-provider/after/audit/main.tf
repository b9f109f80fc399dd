variable "account_id" {
  type = string
}

resource "aws_cloudwatch_log_group" "trail" {
  name = "trail"
}
