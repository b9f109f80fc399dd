terraform {
  backend "s3" {
    bucket = "example-state"
    key    = "node.tfstate"
  }
}
