//! Pushing a probe to an OCI registry, and pulling one. Nothing that a registry says is believed
//! until it has the digest that it was asked for by.

mod artifact;
mod auth;
mod session;

use bytes::Bytes;
use http::{Method, StatusCode, header};

pub(crate) use self::artifact::{About, Artifact};
use self::{
    artifact::{MANIFEST_TYPE, MANIFEST_TYPES},
    session::{Call, Session, read_within},
};
use super::{MAX_COMPONENT, Reference};
use crate::{Error, Result, error::require, record::Digest, text::units::show_size};

/// What the specification has every registry take.
const MAX_MANIFEST: u64 = 4 << 20;

/// One probe's place in a registry.
pub(crate) struct Repository {
    reference: Reference,
    session: Session,
}

impl Repository {
    pub fn to_pull(reference: &Reference) -> Result<Self> {
        Self::new(reference, "pull")
    }

    pub fn to_push(reference: &Reference) -> Result<Self> {
        if reference.digest.is_some() {
            return Err(Error::Usage(
                "a push goes to a tag, such as :1.2; leave out the digest".into(),
            ));
        }
        Self::new(reference, "pull,push")
    }

    fn new(reference: &Reference, actions: &str) -> Result<Self> {
        Ok(Self {
            reference: reference.clone(),
            session: Session::new(reference, actions)?,
        })
    }

    /// The artifact with this manifest, or else the one that the reference names now.
    pub async fn resolve(&mut self, manifest: Option<Digest>) -> Result<Artifact> {
        let wanted = manifest.or(self.reference.digest);
        let path = match wanted {
            Some(digest) => format!("manifests/sha256:{digest}"),
            None => format!("manifests/{}", self.reference.tag),
        };
        let call =
            Call::new(Method::GET, self.session.url(&path)?).header(header::ACCEPT, MANIFEST_TYPES);
        let response = self.session.send(&call).await?;
        let reference = &self.reference;
        require!(
            response.status() != StatusCode::NOT_FOUND,
            "{} has no {reference}{}",
            reference.registry,
            match manifest {
                Some(_) => " as it is locked; `donegate probe update` locks what is there now",
                None => "; check its name and its tag",
            }
        );
        let response = self.session.accepted(response).await?;
        let bytes = read_within(
            response,
            MAX_MANIFEST,
            &format!("the manifest of {reference}"),
        )
        .await?;
        require!(
            wanted.is_none_or(|wanted| wanted == Digest::of(&bytes)),
            "the manifest of {reference} was changed: it does not have the digest that was asked for"
        );
        Artifact::parse(&bytes)
            .map_err(|why| Error::Refused(format!("{reference} is no probe: {why}")))
    }

    pub async fn component(&mut self, artifact: &Artifact) -> Result<Vec<u8>> {
        let (sha256, size) = (artifact.locked.sha256, artifact.size);
        require!(
            size <= MAX_COMPONENT,
            "{} has {}, and a probe may have {}",
            self.reference,
            show_size(size),
            show_size(MAX_COMPONENT)
        );
        let call = Call::new(
            Method::GET,
            self.session.url(&format!("blobs/sha256:{sha256}"))?,
        );
        let response = self.session.ask(&call).await?;
        match read_within(response, size, self.reference.as_str()).await {
            Ok(bytes) if Digest::of(&bytes) == sha256 => Ok(bytes),
            Ok(_) | Err(Error::Refused(_)) => Err(Error::Refused(format!(
                "the component of {} was changed: it does not have the sha256 {sha256} that its \
                 manifest names; tell whoever runs the registry",
                self.reference
            ))),
            Err(other) => Err(other),
        }
    }

    /// Gives the manifest's digest.
    pub async fn push(&mut self, component: Bytes, about: &About<'_>) -> Result<Digest> {
        let (config, manifest) = artifact::describe(&component, about);
        self.upload(component).await?;
        self.upload(config.into()).await?;
        let url = self
            .session
            .url(&format!("manifests/{}", self.reference.tag))?;
        let digest = Digest::of(&manifest);
        let call = Call::new(Method::PUT, url).body(MANIFEST_TYPE, manifest.into());
        self.session.ask(&call).await?;
        Ok(digest)
    }

    async fn upload(&mut self, blob: Bytes) -> Result<()> {
        let digest = format!("sha256:{}", Digest::of(&blob));
        let call = Call::new(Method::HEAD, self.session.url(&format!("blobs/{digest}"))?);
        if self.session.send(&call).await?.status().is_success() {
            return Ok(());
        }
        let call = Call::new(Method::POST, self.session.url("blobs/uploads/")?);
        let response = self.session.ask(&call).await?;
        let mut url = self.session.location(&response)?;
        url.query_pairs_mut().append_pair("digest", &digest);
        let call = Call::new(Method::PUT, url).body("application/octet-stream", blob);
        self.session.ask(&call).await.map(drop)
    }
}
