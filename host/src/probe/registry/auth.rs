//! Answering a registry's challenge, with the credentials that Docker has for it.

use std::env;

use docker_credential::{CredentialRetrievalError, DockerCredential};
use http::{HeaderMap, Method, header};
use http_auth::ChallengeRef;
use serde::Deserialize;
use serde_json::{Map, Value};
use url::{Url, form_urlencoded};

use super::session::Call;
use crate::{
    system::file,
    text::{self, base64},
};

pub(super) enum Challenge {
    Basic,
    /// Tokens are to be had at `realm`.
    Bearer {
        realm: String,
        service: Option<String>,
    },
}

/// What `docker login` left for a registry, or why there is nothing.
pub(super) struct Login(Result<DockerCredential, CredentialRetrievalError>);

#[derive(Deserialize)]
struct TokenAnswer {
    token: Option<String>,
    access_token: Option<String>,
}

impl Challenge {
    pub fn of(headers: &HeaderMap) -> Option<Self> {
        let values = headers.get_all(header::WWW_AUTHENTICATE).iter();
        let challenges =
            values.filter_map(|value| http_auth::parse_challenges(value.to_str().ok()?).ok());
        challenges
            .flatten()
            .find_map(|challenge| Self::read(&challenge))
    }

    fn read(challenge: &ChallengeRef<'_>) -> Option<Self> {
        match &*challenge.scheme.to_ascii_lowercase() {
            "basic" => Some(Self::Basic),
            "bearer" => Some(Self::Bearer {
                realm: parameter(challenge, "realm")?,
                service: parameter(challenge, "service"),
            }),
            _ => None,
        }
    }
}

fn parameter(challenge: &ChallengeRef<'_>, name: &str) -> Option<String> {
    let (_, value) = challenge
        .params
        .iter()
        .find(|(key, _)| key.eq_ignore_ascii_case(name))?;
    Some(value.to_unescaped())
}

impl Login {
    /// It may run a credential helper.
    pub fn find(server: &str) -> Self {
        let config = docker_config().ok_or(CredentialRetrievalError::ConfigReadError);
        Self(config.and_then(|json| {
            docker_credential::get_credential_from_reader(json.as_bytes(), server)
        }))
    }

    pub fn basic(&self) -> Option<String> {
        let Ok(DockerCredential::UsernamePassword(user, password)) = &self.0 else {
            return None;
        };
        Some(format!(
            "Basic {}",
            base64::encode(format!("{user}:{password}").as_bytes())
        ))
    }

    /// Without credentials, it asks for what anyone may have.
    pub fn token_request(&self, mut realm: Url, service: Option<&str>, scope: &str) -> Call {
        let mut fields = vec![("scope", scope)];
        if let Some(service) = service {
            fields.push(("service", service));
        }
        if let Ok(DockerCredential::IdentityToken(token)) = &self.0 {
            fields.extend([
                ("grant_type", "refresh_token"),
                ("client_id", "donegate"),
                ("refresh_token", token),
            ]);
            let form = form_urlencoded::Serializer::new(String::new())
                .extend_pairs(fields)
                .finish();
            return Call::new(Method::POST, realm)
                .body("application/x-www-form-urlencoded", form.into());
        }
        realm.query_pairs_mut().extend_pairs(fields);
        let call = Call::new(Method::GET, realm);
        match self.basic() {
            Some(basic) => call.header(header::AUTHORIZATION, &basic),
            None => call,
        }
    }

    /// For a refusal.
    pub fn describe(&self) -> String {
        use CredentialRetrievalError::{
            ConfigReadError, HelperCommunicationError, HelperFailure, NoCredentialConfigured,
        };
        match &self.0 {
            Ok(_) => "with the credentials in Docker's config".into(),
            Err(NoCredentialConfigured) => "and Docker's config has no credentials for it".into(),
            Err(ConfigReadError) => "and Docker's config.json is missing or malformed".into(),
            Err(HelperCommunicationError) => {
                "and the credential helper that Docker's config names is not on PATH".into()
            }
            // Its output is left out, in case that holds a secret.
            Err(HelperFailure { helper, .. }) => format!("and {helper} gave no credentials"),
            Err(other) => format!("and Docker's credentials cannot be read ({other})"),
        }
    }
}

/// Less what Docker passes over and the library would not: empty fields, and beside a store, the
/// passwords in the file.
fn docker_config() -> Option<String> {
    let folder =
        file::from_env("DOCKER_CONFIG").or_else(|| Some(env::home_dir()?.join(".docker")))?;
    let text = file::read_text(&folder.join("config.json")).ok()?;
    let mut config: Map<String, Value> = serde_json::from_str(&text).ok()?;
    config.retain(|_, value| value != "");
    if config.contains_key("credsStore") {
        config.remove("auths");
    }
    if let Some(Value::Object(logins)) = config.get_mut("auths") {
        for login in logins.values_mut().filter_map(Value::as_object_mut) {
            login.retain(|_, value| value != "");
        }
    }
    Some(text::json(&config))
}

/// The `Authorization` for what a realm has answered.
pub(super) fn bearer(answer: &[u8]) -> Option<String> {
    let TokenAnswer {
        token,
        access_token,
    } = serde_json::from_slice(answer).ok()?;
    Some(format!("Bearer {}", token.or(access_token)?))
}
