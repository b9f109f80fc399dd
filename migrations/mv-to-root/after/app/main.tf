data "terraform_remote_state" "data" {
  backend   = "local"
  workspace = terraform.workspace

  config = {
    path          = "../data/terraform.tfstate"
    workspace_dir = "../data/terraform.tfstate.d"
  }
}

resource "terraform_data" "api" {
  input = data.terraform_remote_state.data.outputs.db_id
}
