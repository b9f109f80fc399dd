provider "null" {
  alias = "task"
}

module "task" {
  source = "./task"

  providers = {
    null = null.task
  }
}
