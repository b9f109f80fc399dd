variable "bucket" {
  type = "string"
}

data "terraform_remote_state" "network" {
  backend = "s3"

  config {
    bucket = "${var.bucket}"
    key    = "network.tfstate"
  }
}

data "terraform_remote_state" "dns" {
  backend = "s3"
  config  = ["${map("bucket", var.bucket, "key", "dns.tfstate")}"]
}

output "ids" {
  value = "${list(data.terraform_remote_state.network.vpc_id, data.terraform_remote_state.dns.zone_id)}"
}
