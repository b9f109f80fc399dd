moved {
  from = aws_iam_user.member["bob"]
  to   = aws_iam_user.member_bob
}

removed {
  from = aws_iam_user.member_bob

  lifecycle {
    destroy = false
  }
}

removed {
  from = aws_s3_bucket.archive

  lifecycle {
    destroy = false
  }
}
