module "node" {
  source = "../node"

  name   = "red"
  region = "us-east-1"
}
