output "arn" {
  value = module.node.arn
}
