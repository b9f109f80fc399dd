locals {
  members = ["mia", "ben"]
}

resource "aws_iam_user" "member" {
  for_each = toset(local.members)
  name     = each.value
}

output "arns" {
  value = [for member in local.members : aws_iam_user.member[member].arn]
}
