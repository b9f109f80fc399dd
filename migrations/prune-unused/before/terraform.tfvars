name = "jobs"
zone = "b"
