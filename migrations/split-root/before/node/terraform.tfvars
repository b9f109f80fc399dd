name   = "solo"
region = "eu-west-1"
