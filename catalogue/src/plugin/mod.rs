//! A real provider program, started and configured against the stub.

mod answers;

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use prost::Message;
use tonic::client::Grpc;
use tonic::transport::{Channel, Endpoint};

pub use self::answers::read_schema;
use self::answers::{Diagnostics, Protocol};
use crate::protocol::messages::*;
use crate::protocol::value::Value;
use crate::stub::Stub;

/// Providers refuse to start without it. It is the same for all, and no secret.
const COOKIE: &str = "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2";

/// A plan takes milliseconds, unless the provider keeps retrying its API.
const PLAN_TIME_LIMIT: Duration = Duration::from_secs(25);
const START_TIME_LIMIT: Duration = Duration::from_secs(600);

/// Providers log every call unless each of these is `off`.
#[rustfmt::skip]
const LOG_LEVELS: &[&str] = &[
    "TF_LOG", "TF_LOG_PROVIDER", "TF_LOG_SDK", "TF_LOG_SDK_FRAMEWORK", "TF_LOG_SDK_HELPER_SCHEMA", "TF_LOG_SDK_MUX",
    "TF_LOG_SDK_PROTO", "TF_LOG_PROVIDER_AWS", "TF_LOG_PROVIDER_GOOGLE", "TF_LOG_PROVIDER_AZURERM",
];

pub struct Plugin<'a> {
    program: PathBuf,
    stub: &'a Stub,
    home: tempfile::TempDir,
    runtime: tokio::runtime::Runtime,
    running: Option<Running>,
    /// Kept, to configure it again after a crash.
    config: Option<Value>,
}

struct Running {
    child: Child,
    protocol: Protocol,
    client: Grpc<Channel>,
}

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

/// The provider crashed, or did not answer in time. The next call starts it again.
#[derive(Debug)]
pub struct Crash;

impl<'a> Plugin<'a> {
    pub fn new(program: PathBuf, stub: &'a Stub) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        Ok(Self { program, stub, home: tempfile::tempdir()?, runtime, running: None, config: None })
    }

    pub fn write_file(&self, path: &str, text: &str) -> Result<()> {
        let path = self.home.path().join(path);
        std::fs::create_dir_all(path.parent().context("a file is in no folder")?)?;
        Ok(std::fs::write(path, text)?)
    }

    pub fn schemas(&mut self) -> Result<(ProviderSchema, Protocol)> {
        let protocol = self.start()?;
        let schemas = self.call(["GetSchema", "GetProviderSchema"], Empty {}, START_TIME_LIMIT)?;
        Ok((schemas, protocol))
    }

    pub fn configure(&mut self, config: Value) -> Result<()> {
        let request = ConfigureRequest { engine_version: "1.15.5".into(), config: config.encode() };
        let answer: Diagnostics = self.call(["Configure", "ConfigureProvider"], request, START_TIME_LIMIT)?;
        if let Some(error) = answer.diagnostics.iter().find(|it| it.severity == Diagnostic::ERROR) {
            bail!("the provider refuses its configuration: {} {}", error.summary, error.detail);
        }
        self.config = Some(config);
        Ok(())
    }

    pub fn validate(&mut self, request: ConfigRequest) -> Result<Result<Diagnostics, Crash>> {
        self.ask(["ValidateResourceTypeConfig", "ValidateResourceConfig"], request)
    }

    pub fn plan(&mut self, request: PlanRequest) -> Result<Result<PlanResponse, Crash>> {
        self.ask(["PlanResourceChange"; 2], request)
    }

    /// The outer error is that it cannot be started again.
    fn ask<A: Message + Default + 'static>(
        &mut self,
        method: [&str; 2],
        request: impl Message + 'static,
    ) -> Result<Result<A, Crash>> {
        if self.running.is_none() {
            self.start()?;
            self.configure(self.config.clone().unwrap_or_default())?;
        }
        let answer = self.call(method, request, PLAN_TIME_LIMIT);
        // An error that the provider sends itself is a refusal, and it goes on running.
        if answer.as_ref().is_err_and(|error| error.downcast_ref().is_none_or(is_broken_connection)) {
            self.running = None;
        }
        Ok(answer.map_err(|_| Crash))
    }

    fn start(&mut self) -> Result<Protocol> {
        let mut child = Command::new(&self.program)
            .current_dir(self.home.path())
            .env_clear()
            .envs([("HOME", self.home.path()), ("TMPDIR", self.home.path())])
            .envs([("TF_PLUGIN_MAGIC_COOKIE", COOKIE), ("PLUGIN_PROTOCOL_VERSIONS", "5,6"), ("GOGC", "400")])
            .envs(LOG_LEVELS.iter().map(|name| (name, "off")))
            .envs(self.stub.environment())
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .with_context(|| format!("cannot start {}", self.program.display()))?;
        let mut handshake = String::new();
        BufReader::new(child.stdout.as_mut().context("no output")?).read_line(&mut handshake)?;
        let [_, version, "unix", socket, "grpc", ..] = handshake.trim().split('|').collect::<Vec<_>>()[..] else {
            bail!("{} is no provider: it said {handshake:?}", self.program.display());
        };
        let protocol = if version == "6" { Protocol::V6 } else { Protocol::V5 };
        let channel = self.runtime.block_on(Endpoint::from_shared(format!("unix://{socket}"))?.connect())?;
        let client = Grpc::new(channel).max_decoding_message_size(usize::MAX);
        self.running = Some(Running { child, protocol, client });
        Ok(protocol)
    }

    /// `method` has its name in protocol 5, and in protocol 6.
    fn call<A: Message + Default + 'static>(
        &mut self,
        method: [&str; 2],
        request: impl Message + 'static,
        limit: Duration,
    ) -> Result<A> {
        let running = self.running.as_mut().context("the provider is not running")?;
        let path = match running.protocol {
            Protocol::V5 => format!("/tfplugin5.Provider/{}", method[0]),
            Protocol::V6 => format!("/tfplugin6.Provider/{}", method[1]),
        };
        self.runtime.block_on(async {
            running.client.ready().await?;
            let codec = tonic_prost::ProstCodec::default();
            let answer = running.client.unary(tonic::Request::new(request), path.try_into()?, codec);
            Ok(tokio::time::timeout(limit, answer).await??.into_inner())
        })
    }
}

fn is_broken_connection(status: &tonic::Status) -> bool {
    std::error::Error::source(status).is_some() || status.code() != tonic::Code::Unknown
}
