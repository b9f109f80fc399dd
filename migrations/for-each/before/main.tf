locals {
  members = ["mia", "ben"]
}

resource "aws_iam_user" "member" {
  count = length(local.members)
  name  = local.members[count.index]
}

output "arns" {
  value = aws_iam_user.member[*].arn
}
