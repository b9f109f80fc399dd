// Written by catalogue/, with the tables.
&[
    ("archive", include_bytes!("archive.table")),
    ("aws", include_bytes!("aws.table")),
    ("azurerm", include_bytes!("azurerm.table")),
    ("cloudinit", include_bytes!("cloudinit.table")),
    ("external", include_bytes!("external.table")),
    ("google", include_bytes!("google.table")),
    ("helm", include_bytes!("helm.table")),
    ("http", include_bytes!("http.table")),
    ("kubernetes", include_bytes!("kubernetes.table")),
    ("local", include_bytes!("local.table")),
    ("null", include_bytes!("null.table")),
    ("random", include_bytes!("random.table")),
    ("template", include_bytes!("template.table")),
    ("time", include_bytes!("time.table")),
    ("tls", include_bytes!("tls.table")),
]
