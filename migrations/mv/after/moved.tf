moved {
  from = aws_s3_bucket.b
  to   = aws_s3_bucket.logs
}
