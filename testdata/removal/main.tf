module "old" {
  source = "./old"
}

resource "terraform_data" "reader" {
  input = module.old.id
}
