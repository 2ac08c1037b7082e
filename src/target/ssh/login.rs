//! Proves who we are to a server whose key has been checked.

use std::sync::Arc;
use std::time::Duration;

use russh::client::{AuthResult, Handle, KeyboardInteractiveAuthResponse};
use russh::keys::agent::AgentIdentity;
use russh::keys::agent::client::AgentClient;
use russh::keys::{Algorithm, Certificate, HashAlg, PrivateKey, PrivateKeyWithHashAlg, PublicKey};
use russh::{AgentAuthError, MethodKind, MethodSet};
use tokio::net::UnixStream;

use super::algorithms::permits;
use super::connection::Watcher;
use super::dialer::DialFailure;
use super::identities::{Identities, Identity, Unlocked};
use super::settings::Settings;
use super::{host_key, terminal};
use crate::error::{Context, Error, Result};
use crate::target::session::printable;

/// Bounds each step. An agent may wait for a touch, and a server for a push notification.
const STEP_LIMIT: Duration = Duration::from_secs(120);
const MAX_QUESTION_ROUNDS: usize = 8;

struct Login<'a> {
    handle: &'a mut Handle<Watcher>,
    settings: &'a Settings,
    unlocked: &'a Unlocked,
    agent: Option<AgentClient<UnixStream>>,
    /// What the server will take next, once it has said so.
    offered: Option<MethodSet>,
    /// The server has accepted one proof and wants another.
    partly_accepted: bool,
    problems: Vec<String>,
}

pub async fn log_in(
    handle: &mut Handle<Watcher>,
    settings: &Settings,
    unlocked: &Unlocked,
    may_send_password: bool,
) -> Result<(), DialFailure> {
    let (agent, in_agent) = open_agent(handle, settings).await.unzip();
    let Identities { usable, problems, foreign } = Identities::gather(settings, in_agent.unwrap_or_default());
    let mut login =
        Login { handle, settings, unlocked, agent, offered: None, partly_accepted: false, problems };
    let mut password = settings.password.as_ref().map(|password| password.0.as_str());
    if password.take_if(|_| !may_send_password).is_some() {
        login.problems.push("the password was withheld because the host key has changed".to_owned());
    }

    let preferred =
        settings.options.get("preferredauthentications").unwrap_or("publickey,password,keyboard-interactive");
    let (mut identities, mut password_tried, mut questions_tried) = (usable.into_iter(), false, false);
    // A server that wants several proofs offers the next kind only after the first, so start over each time.
    'attempts: while !login.handle.is_closed() {
        for method in preferred.split(',') {
            let accepted = match (method, password) {
                ("publickey", _) if login.may_try(MethodKind::PublicKey, "pubkeyauthentication") => {
                    let Some(identity) = identities.next() else { continue };
                    login.with_identity(identity).await?
                }
                ("password", Some(password))
                    if !password_tried && login.may_try(MethodKind::Password, "passwordauthentication") =>
                {
                    // A password goes only to a server that has said it takes one.
                    if login.offered.is_none() {
                        login.ask_methods().await?
                    } else {
                        password_tried = true;
                        let result =
                            step(login.handle.authenticate_password(&settings.user, password)).await?;
                        login.note(result)
                    }
                }
                ("keyboard-interactive", _)
                    if !questions_tried
                        && (password.is_some() || (login.partly_accepted && may_send_password))
                        && login.may_try(MethodKind::KeyboardInteractive, "kbdinteractiveauthentication") =>
                {
                    questions_tried = true;
                    login.answer_questions(password).await?
                }
                _ => continue,
            };
            if accepted {
                return Ok(());
            }
            continue 'attempts;
        }
        if login.offered.is_none() && login.ask_methods().await? {
            return Ok(());
        }
        break;
    }

    if let Some(path) = foreign.filter(|_| login.may_try(MethodKind::PublicKey, "pubkeyauthentication")) {
        return Err(DialFailure::NeedsSystemSsh(format!("the key {}", path.display())));
    }
    if settings.flag("gssapiauthentication", false)
        && login.may_try(MethodKind::GssapiWithMic, "gssapiauthentication")
    {
        return Err(DialFailure::NeedsSystemSsh("Kerberos".to_owned()));
    }
    Err(login.denial().into())
}

async fn open_agent(
    handle: &Handle<Watcher>,
    settings: &Settings,
) -> Option<(AgentClient<UnixStream>, Vec<AgentIdentity>)> {
    let opened = async {
        let mut agent = AgentClient::connect_uds(settings.agent.as_ref()?).await.ok()?;
        if let Some(binding) = handle.agent_session_binding() {
            // Only keys that are restricted to certain hosts need this, and older agents refuse it.
            let _ = agent.bind_session(binding, false).await;
        }
        let identities = agent.request_identities().await.ok()?;
        Some((agent, identities))
    };
    tokio::time::timeout(STEP_LIMIT, opened).await.ok()?
}

async fn step<T>(exchange: impl Future<Output = Result<T, russh::Error>>) -> Result<T> {
    let attempt = "the server stopped answering during the login";
    tokio::time::timeout(STEP_LIMIT, exchange).await.context(attempt)?.context(attempt)
}

/// Declines to sign, which leaves the login open: being asked shows that the server would take the key.
struct Probe;

struct Wanted(bool);

impl From<russh::SendError> for Wanted {
    fn from(_: russh::SendError) -> Self {
        Self(false)
    }
}

impl russh::Signer for Probe {
    type Error = Wanted;

    async fn auth_sign(
        &mut self,
        _: &AgentIdentity,
        _: Option<HashAlg>,
        _: Vec<u8>,
    ) -> Result<Vec<u8>, Wanted> {
        Err(Wanted(true))
    }
}

impl Login<'_> {
    fn may_try(&self, method: MethodKind, keyword: &str) -> bool {
        self.settings.flag(keyword, true)
            && self.offered.as_ref().is_none_or(|offered| offered.contains(&method))
    }

    /// Whether the login is complete.
    fn note(&mut self, result: AuthResult) -> bool {
        let AuthResult::Failure { remaining_methods, partial_success } = result else { return true };
        if remaining_methods.is_empty() {
            self.problems.push(
                "the server ended the login, perhaps after too many keys (see IdentitiesOnly)".to_owned(),
            );
        }
        self.offered = Some(remaining_methods);
        self.partly_accepted |= partial_success;
        false
    }

    async fn ask_methods(&mut self) -> Result<bool> {
        let result = step(self.handle.authenticate_none(&self.settings.user)).await?;
        Ok(self.note(result))
    }

    async fn with_identity(&mut self, identity: Identity) -> Result<bool> {
        match identity {
            Identity::Open(key, certificate) => self.with_key(key, certificate).await,
            Identity::InAgent(identity) => {
                let Some(mut agent) = self.agent.take() else { return Ok(false) };
                let signed = self.with_signer(*identity, &mut agent).await?;
                self.agent = Some(agent);
                Ok(signed.unwrap_or_else(|error: AgentAuthError| {
                    self.problems.push(format!("the agent did not sign: {error}"));
                    false
                }))
            }
            Identity::Locked(path, public, certificate) => {
                let shown = certificate
                    .as_deref()
                    .cloned()
                    .map(AgentIdentity::from)
                    .or(public.map(|key| (*key).into()));
                if let Some(shown) = shown
                    && !matches!(self.with_signer(shown, &mut Probe).await?, Err(Wanted(true)))
                {
                    return Ok(false);
                }
                match self.unlocked.unlock(self.settings, &path).await {
                    Ok(key) => self.with_key(key, certificate).await,
                    Err(error) => {
                        self.problems.push(error.to_string());
                        Ok(false)
                    }
                }
            }
        }
    }

    async fn with_key(
        &mut self,
        key: Arc<PrivateKey>,
        certificate: Option<Box<Certificate>>,
    ) -> Result<bool> {
        let Some(hash) = self.signature_hash(key.public_key(), certificate.is_some()).await? else {
            return Ok(false);
        };
        let (key, user) = (PrivateKeyWithHashAlg::new(key, hash), &self.settings.user);
        let result = match certificate {
            Some(certificate) => step(self.handle.authenticate_openssh_cert(user, key, *certificate)).await?,
            // Signing without first asking whether the key is welcome saves a round trip.
            None => step(self.handle.authenticate_publickey_direct(user, key)).await?,
        };
        Ok(self.note(result))
    }

    async fn with_signer<S: russh::Signer>(
        &mut self,
        identity: AgentIdentity,
        signer: &mut S,
    ) -> Result<Result<bool, S::Error>> {
        let is_certificate = matches!(identity, AgentIdentity::Certificate { .. });
        let Some(hash) = self.signature_hash(&identity.public_key(), is_certificate).await? else {
            return Ok(Ok(false));
        };
        let (handle, user) = (&mut *self.handle, &self.settings.user);
        let exchange = async {
            Ok(match identity {
                AgentIdentity::PublicKey { key, .. } => {
                    handle.authenticate_publickey_with(user, key, hash, signer).await
                }
                AgentIdentity::Certificate { certificate, .. } => {
                    handle.authenticate_certificate_with(user, certificate, hash, signer).await
                }
            })
        };
        Ok(step(exchange).await?.map(|result| self.note(result)))
    }

    /// The hash with which an RSA key signs, or `None` if the user's options rule the key out.
    async fn signature_hash(
        &mut self,
        key: &PublicKey,
        is_certificate: bool,
    ) -> Result<Option<Option<HashAlg>>> {
        let mut algorithm = key.algorithm();
        let mut chosen = None;
        if let Algorithm::Rsa { hash } = &mut algorithm {
            chosen = step(self.handle.best_supported_rsa_hash()).await?.flatten();
            *hash = chosen;
        }
        let name = if is_certificate { algorithm.to_certificate_type() } else { algorithm.to_string() };
        if !permits(self.settings, "pubkeyacceptedalgorithms", &name)
            || host_key::is_too_short(self.settings, key.key_data())
        {
            self.problems
                .push(format!("a {name} key is ruled out by PubkeyAcceptedAlgorithms or RequiredRSASize"));
            return Ok(None);
        }
        Ok(Some(chosen))
    }

    /// The password answers the first hidden question. Others, such as one-time codes, go to the user.
    async fn answer_questions(&mut self, mut password: Option<&str>) -> Result<bool> {
        let mut response =
            step(self.handle.authenticate_keyboard_interactive_start(&self.settings.user, None)).await?;
        for _ in 0..MAX_QUESTION_ROUNDS {
            let prompts = match response {
                KeyboardInteractiveAuthResponse::Success => return Ok(true),
                KeyboardInteractiveAuthResponse::Failure { remaining_methods, partial_success } => {
                    return Ok(self.note(AuthResult::Failure { remaining_methods, partial_success }));
                }
                KeyboardInteractiveAuthResponse::InfoRequest { prompts, .. } => prompts,
            };
            let mut answers = Vec::new();
            for prompt in prompts {
                answers.push(match password.take_if(|_| !prompt.echo) {
                    Some(password) => password.to_owned(),
                    None => self.ask_user(&printable(prompt.prompt.as_bytes())).await?,
                });
            }
            response = step(self.handle.authenticate_keyboard_interactive_respond(answers)).await?;
        }
        Err(Error::unreachable(format!("{} does not stop asking questions", self.settings.endpoint())))
    }

    async fn ask_user(&self, question: &str) -> Result<String> {
        let (_turn, settings) = (terminal::turn().await, self.settings);
        let answer =
            terminal::ask_secret(settings, format!("({}@{}) {question} ", settings.user, settings.hostname))
                .await?;
        answer.ok_or_else(|| {
            Error::unreachable(format!("{} asks '{question}', and there is no terminal", settings.endpoint()))
        })
    }

    fn denial(mut self) -> Error {
        let methods: Vec<&str> =
            self.offered.iter().flat_map(|offered| offered.iter().map(Into::into)).collect();
        self.problems.dedup();
        let summary = format!(
            "{}@{}: Permission denied ({})",
            self.settings.user,
            self.settings.endpoint(),
            methods.join(",")
        );
        let takes_password =
            methods.iter().any(|method| ["password", "keyboard-interactive"].contains(method));
        Error::unreachable([vec![summary], self.problems].concat().join("; ")).with_hint(match takes_password
            && self.settings.password.is_none()
        {
            true => "check the user and the key, or give a password with --ask-pass",
            false => "check the user, and the key or password",
        })
    }
}
