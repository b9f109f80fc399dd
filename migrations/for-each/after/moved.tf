moved {
  from = aws_iam_user.member[0]
  to   = aws_iam_user.member["mia"]
}

moved {
  from = aws_iam_user.member[1]
  to   = aws_iam_user.member["ben"]
}
