use super::Mask;
use crate::config::secrets::Scanner;

/// As the diff shows it: line by line.
fn shown(text: &str) -> String {
    let mask = Mask::hiding(Scanner { sensitive: ["dsn"].into() }.secrets_in(text));
    text.split_inclusive('\n').map(|line| mask.apply(line)).collect()
}

#[test]
fn a_secret_is_hidden_however_it_is_written() {
    for text in [
        r#"password = "s3cr""#,
        r#"secret_key = "s3cr\"et with a quote""#,
        r#"token = "${var.a}s3cr${var.b}""#,
        r#"token = coalesce(var.token, "s3cr")"#,
        "token = (\n  var.prod\n  ? \"s3cr-1\"\n  : \"s3cr-2\"\n)",
        r#"token = var.prod ? "s3cr-1" : "s3cr-2""#,
        "password = <<-EOT\r\n  s3cr\r\n  EOT\r\n",
        "config = <<EOT\nuser: me\npassword: s3cr\nEOT\n",
        "cert = <<EOT\n-----BEGIN PRIVATE KEY-----\nMIIs3cr\nEOT\n",
        r#"headers = { "X-Api-Key" = "s3cr" }"#,
        r#"{"provider": {"x": {"password": "s3cr"}}}"#,
        "variable \"db_password\" {\n  default = \"s3cr\"\n}",
        r#"dsn = "s3cr""#,
        r#"host = sensitive("s3cr")"#,
        r#"url = "postgres://me:s3cr@db/app""#,
        r#"conn = "Server=db;Password=s3cr""#,
        r#"value = "ghp_s3cr0123456789abcdef""#,
        r#"args = ["--token", "s3cr"]"#,
        "args = [\n  \"--password\",\n  \"s3cr\",\n]",
        r#"# password = "s3cr""#,
        "# secret_key = s3cr/t+1",
        "secret_key = 's3cr'",
        "secret_key = “s3cr”",
        "secret_key = s3cr",
        r#"client_certificate = "s3cr""#,
        r#"address = "me:s3cr@tcp(db:3306)/app""#,
        r#"url = "postgres://me:a/s3cr@db/app""#,
        r#"conn = "host=db password = s3cr""#,
        r#"extra = { Cookie = "id=s3cr" }"#,
        r#"extra = ["Authorization: Token s3cr"]"#,
        "header {\n  name  = \"X-Own\"\n  value = \"s3cr\"\n}",
        "env {\n  name  = \"API_TOKEN\"\n  value = \"s3cr\"\n}",
        "/*\n * token = \"s3cr\"\n */",
        r#"password = "s3cr-and-no-closing-quote"#,
        r#"password = "s3cr-пароль""#,
        "password = \"s3cr-Long-1\"\nnote = \"it is s3cr-Long-1\"",
    ] {
        let shown = shown(text);
        assert!(!shown.contains("s3cr"), "{shown}");
        assert_eq!(shown.len(), text.len());
    }
    assert_eq!(shown("password = 123456\nsize = 1234567"), "password = ******\nsize = 1234567");
}

#[test]
fn what_a_reviewer_needs_stays() {
    for text in [
        r#"region = "eu-west-1""#,
        r#"token = "${var.a}:${var.b}""#,
        r#"token = var.tokens["prod"]"#,
        r#"private_key = file("key.pem")"#,
        r#"token_file = "/run/token""#,
        r#"hash_key = "id""#,
        r#"key = "prod/terraform.tfstate""#,
        r#"url = "postgres://me:${var.password}@db/app""#,
        "password = var.password\nuser = \"admin\"",
        r#"password = """#,
        "password = null\nskip_credentials_validation = true",
        r#"member = "user:me@example.com""#,
        r#"url = "https://host:8080/@me""#,
        r#"role_arn = "arn:aws:iam::1:role/secret""#,
    ] {
        assert_eq!(shown(text), text);
    }
    assert_eq!(shown("secret = \"database\"\nx = aws.database"), "secret = \"********\"\nx = aws.database");
}

#[test]
fn a_published_message_shows_only_harmless_settings() {
    let publish = |text| Mask::hiding([]).for_publishing(text);
    let message = "Add this:\n# s3cr\nprovider \"x\" {\n  region = \"eu\"\n  odd = f(\"s3cr\", 1)\n  host = var.host\n  \
                   dynamic \"b\" {\n    c = <<E\ns3cr\nE\n  }\n}\n\nmodule \"m\" {\n  # Keep:\n  source = \"./m\"\n}";
    let expected = "Add this:\n# ***\nprovider \"x\" {\n  region = \"eu\"\n  odd = f(\"***\", \"***\")\n  host = var.host\n  \
                    dynamic \"b\" {\n    c = \"***\"\n  }\n}\n\nmodule \"m\" {\n  # Keep:\n  source = \"./m\"\n}";
    assert_eq!(publish(message), expected);
    let json = r#"{"provider": {"x": {"odd": ["s3cr"], "region": "eu"}}}"#;
    assert_eq!(publish(json), json.replace("s3cr", "***"));
}
