//! Serves the stand-ins over gRPC, each provider on a Unix socket of its own in the private folder.

use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;
use std::future::{Ready, ready};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread::JoinHandle;

use anyhow::Result;
use hyper::body::Incoming;
use hyper_util::rt::{TokioExecutor, TokioIo};
use prost::Message;
use serde_json::json;
use tokio::sync::oneshot;
use tonic::Status;

use super::Cloud;
use super::provider::StandIn;
use super::schemas::{OWN_PROVIDER, Schemas, provider_names};
use crate::addr::ProviderSource;
use crate::engine::protocol::messages::Empty;
use crate::model::Node;
use crate::platform;

type Request = hyper::Request<Incoming>;
type Response = hyper::Response<tonic::body::Body>;

/// It stops when it is dropped.
pub struct Server {
    sockets: BTreeMap<ProviderSource, PathBuf>,
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl Server {
    pub fn start(folder: &Path, providers: BTreeMap<ProviderSource, Schemas>, cloud: &Arc<Cloud>) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
        let mut sockets = BTreeMap::new();
        for (source, schemas) in providers {
            let socket = folder.join(sockets.len().to_string());
            let listener = runtime.block_on(async { platform::listen(&socket) })?;
            runtime.spawn(accept(listener, Arc::new(schemas), Arc::clone(cloud)));
            sockets.insert(source, socket);
        }
        let (stop, stopped) = oneshot::channel();
        let thread = std::thread::spawn(move || _ = runtime.block_on(stopped));
        Ok(Self { sockets, running: Some((stop, thread)) })
    }

    pub fn serves(&self, source: &ProviderSource) -> bool {
        self.sockets.contains_key(&source.short())
    }

    /// The value of `TF_REATTACH_PROVIDERS` that has the engine use a stand-in for each provider of these modules.
    pub fn reattach(&self, modules: &[Node<'_>]) -> String {
        // As the files spell them, since each engine fills in its own registry.
        let mut sources = BTreeSet::from([ProviderSource::implied(OWN_PROVIDER)]);
        for node in modules {
            sources.extend(provider_names(*node).into_iter().map(|name| node.module().source_of(name)));
        }
        let mut entries = serde_json::Map::new();
        for source in sources {
            let Some(socket) = self.sockets.get(&source.short()) else { continue };
            let address = json!({ "Network": "unix", "String": socket.to_string_lossy() });
            // `Test` keeps the engine from ending the process when it is done with the provider.
            let entry = json!({ "Protocol": "grpc", "ProtocolVersion": 6, "Pid": std::process::id(), "Test": true, "Addr": address });
            entries.insert(source.to_string(), entry);
        }
        serde_json::Value::Object(entries).to_string()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            _ = thread.join();
        }
    }
}

async fn accept(listener: platform::Listener, schemas: Arc<Schemas>, cloud: Arc<Cloud>) {
    while let Ok((stream, _)) = listener.accept().await {
        let stand_in = Arc::new(StandIn::new(&schemas, &cloud));
        let service = hyper::service::service_fn(move |request| {
            let stand_in = Arc::clone(&stand_in);
            async move { Ok::<_, Infallible>(answer(&stand_in, request).await) }
        });
        let http = hyper::server::conn::http2::Builder::new(TokioExecutor::new());
        tokio::spawn(http.serve_connection(TokioIo::new(stream), service));
    }
}

async fn answer(stand_in: &StandIn, request: Request) -> Response {
    let method = request.uri().path().strip_prefix("/tfplugin6.Provider/").unwrap_or_default().to_owned();
    match method.as_str() {
        "GetProviderSchema" => unary(request, |it| stand_in.schemas(it)).await,
        "GetFunctions" => unary(request, |it| stand_in.functions(it)).await,
        "CallFunction" => unary(request, |it| stand_in.call(it)).await,
        "ConfigureProvider" => unary(request, |it| stand_in.configure(it)).await,
        "UpgradeResourceState" => unary(request, |it| stand_in.upgrade(it)).await,
        "ReadResource" => unary(request, |it| stand_in.read(it)).await,
        "ImportResourceState" => unary(request, |it| stand_in.import(it)).await,
        "ReadDataSource" => unary(request, |it| stand_in.read_data(it)).await,
        "OpenEphemeralResource" => unary(request, |it| stand_in.open_ephemeral(it)).await,
        "PlanResourceChange" => unary(request, |it| stand_in.plan(it)).await,
        "ApplyResourceChange" => unary(request, |it| stand_in.apply(it)).await,
        "CloseEphemeralResource" | "GetResourceIdentitySchemas" | "StopProvider" => {
            unary(request, accept_anything).await
        }
        name if name.starts_with("Validate") => unary(request, accept_anything).await,
        _ => Status::unimplemented("a stand-in provider cannot do that").into_http(),
    }
}

fn accept_anything(_: Empty) -> Result<Empty> {
    Ok(Empty {})
}

async fn unary<Q, A>(request: Request, method: impl Fn(Q) -> Result<A>) -> Response
where
    Q: Message + Default + 'static,
    A: Message + 'static,
{
    let mut grpc = tonic::server::Grpc::new(tonic_prost::ProstCodec::default()).max_decoding_message_size(usize::MAX);
    grpc.unary(Method(method), request).await
}

struct Method<F>(F);

impl<Q, A, F: Fn(Q) -> Result<A>> tonic::server::UnaryService<Q> for Method<F> {
    type Response = A;
    type Future = Ready<Result<tonic::Response<A>, Status>>;

    fn call(&mut self, request: tonic::Request<Q>) -> Self::Future {
        ready(
            self.0(request.into_inner()).map(tonic::Response::new).map_err(|error| Status::internal(error.to_string())),
        )
    }
}
