//! A server on loopback that stands for every API. It signs anyone in, and has no objects.

use anyhow::{Result, anyhow, ensure};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde_json::json;
use tiny_http::{Header, Request, Response, Server};

pub const UUID: &str = "00000000-0000-0000-0000-000000000000";

pub struct Stub {
    address: String,
}

impl Stub {
    /// It fails where there is any network but loopback, since providers try to reach their APIs while they plan.
    pub fn start() -> Result<Self> {
        let devices = std::fs::read_to_string("/proc/self/net/dev")?;
        let mut names = devices.lines().filter_map(|line| Some(line.split_once(':')?.0.trim()));
        ensure!(names.all(|name| name == "lo"), "this runs only where loopback alone exists: use e2e/loopback");
        let server = Server::http("127.0.0.1:0").map_err(|error| anyhow!(error))?;
        let address = server.server_addr().to_string();
        let is_json = Header::from_bytes("Content-Type", "application/json").map_err(|()| anyhow!("bad header"))?;
        std::thread::spawn(move || {
            for request in server.incoming_requests() {
                let (status, body) = answer(&request);
                let response = Response::from_string(body.to_string()).with_status_code(status);
                _ = request.respond(response.with_header(is_json.clone()));
            }
        });
        Ok(Self { address })
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn environment(&self) -> Vec<(&'static str, String)> {
        vec![
            ("HTTP_PROXY", self.url()),
            ("HTTPS_PROXY", self.url()),
            ("AWS_ENDPOINT_URL", self.url()),
            ("AWS_EC2_METADATA_DISABLED", "true".into()),
            ("GCE_METADATA_HOST", self.address.clone()),
            ("ARM_PROVIDER_ENHANCED_VALIDATION", "false".into()),
        ]
    }
}

fn answer(request: &Request) -> (u16, serde_json::Value) {
    // A state machine has the API check its definition while it plans.
    if request.headers().iter().any(|header| header.value.as_str().ends_with(".ValidateStateMachineDefinition")) {
        return (200, json!({ "result": "OK", "diagnostics": [] }));
    }
    if !request.url().starts_with("/token") {
        // A DynamoDB table looks for itself while it plans, and accepts only this error.
        return (400, json!({ "__type": "ResourceNotFoundException", "message": "this is a stub" }));
    }
    let claims = BASE64_URL_SAFE_NO_PAD.encode(json!({ "oid": UUID, "tid": UUID, "appid": UUID }).to_string());
    (200, json!({ "access_token": format!("e30.{claims}.e30"), "token_type": "Bearer", "expires_in": "86400" }))
}
