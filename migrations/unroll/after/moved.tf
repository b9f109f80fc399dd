moved {
  from = module.site["ireland"]
  to   = module.site_ireland
}

moved {
  from = module.site["virginia"]
  to   = module.site_virginia
}
