resource "aws_s3_bucket" "this" {
  bucket = "reports"
}

output "bucket" {
  value = aws_s3_bucket.this.id
}
