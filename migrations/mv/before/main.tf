resource "aws_s3_bucket" "b" {
  bucket = "acme-logs"
}

output "logs_arn" {
  value = aws_s3_bucket.b.arn
}
