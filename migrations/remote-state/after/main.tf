variable "bucket" {
  type = string
}

data "terraform_remote_state" "network" {
  backend = "s3"

  config = {
    bucket = "${var.bucket}"
    key    = "network.tfstate"
  }
}

data "terraform_remote_state" "dns" {
  backend = "s3"
  config  = "${tomap({ "bucket" = var.bucket, "key" = "dns.tfstate" })}"
}

output "ids" {
  value = "${tolist([data.terraform_remote_state.network.outputs.vpc_id, data.terraform_remote_state.dns.outputs.zone_id])}"
}
