//! Files from Hugging Face, with the environment variables and the cache of its own tools.

#[cfg(test)]
mod tests;

use std::path::PathBuf;
use std::time::Duration;
use std::{env, fs, io};

use indicatif::{ProgressBar, ProgressStyle};
use ureq::http::Uri;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body, Proxy};

use crate::Outcome;

const BRANCH: &str = "main";
const MAX_REDIRECTS: usize = 10;

pub(crate) struct Hub {
    endpoint: String,
    cache: PathBuf,
    token: Option<String>,
    is_offline: bool,
    /// For each wait, not for the whole download.
    timeout: Duration,
    proxy: Option<Proxy>,
}

impl Hub {
    pub(crate) fn new(environment: impl Fn(&str) -> Option<String>) -> Self {
        let variable = |name| environment(name).filter(|value| !value.is_empty());
        let expand = |path: String| match (path.strip_prefix("~/"), env::home_dir()) {
            (Some(rest), Some(home)) => home.join(rest),
            _ => path.into(),
        };
        let caches = variable("XDG_CACHE_HOME").unwrap_or("~/.cache".into());
        let home = expand(variable("HF_HOME").unwrap_or(caches + "/huggingface"));
        let endpoint = variable("HF_ENDPOINT").unwrap_or("https://huggingface.co".into());
        let token = variable("HF_TOKEN").or_else(|| fs::read_to_string(home.join("token")).ok());
        let offline = variable("HF_HUB_OFFLINE").unwrap_or_default().to_uppercase();
        let seconds = variable("HF_HUB_DOWNLOAD_TIMEOUT").and_then(|text| text.parse().ok());
        Self {
            endpoint: endpoint.trim_end_matches('/').into(),
            cache: variable("HF_HUB_CACHE").map_or(home.join("hub"), expand),
            token: token.map(|token| token.trim().to_owned()).filter(|token| !token.is_empty()),
            is_offline: matches!(&*offline, "1" | "ON" | "YES" | "TRUE"),
            timeout: Duration::from_secs(seconds.filter(|&seconds| seconds > 0).unwrap_or(10)),
            proxy: Proxy::try_from_env(),
        }
    }

    /// The path of `file` in the cache, to which it is downloaded unless it is there.
    pub(crate) fn fetch(&self, repository: &str, file: &str) -> Outcome<PathBuf> {
        let folder = self.cache.join(format!("models--{}", repository.replace('/', "--")));
        let path_in = |snapshot: &str| folder.join("snapshots").join(snapshot).join(file);
        let head = folder.join("refs").join(BRANCH);
        let known = fs::read_to_string(&head).unwrap_or(BRANCH.into());
        if let Some(path) = [known.trim(), BRANCH].map(path_in).into_iter().find(|it| it.exists()) {
            return Ok(path);
        }
        if self.is_offline {
            let missing = format!("{repository}/{file} is not in `{}`", self.cache.display());
            return Err(format!("{missing}; unset HF_HUB_OFFLINE, or give --weights").into());
        }
        let url = format!("{}/{repository}/resolve/{BRANCH}/{file}", self.endpoint);
        let download = || -> Outcome<PathBuf> {
            let (body, commit) = self.get(url.parse()?)?;
            // A plain mirror names no commit.
            let path = path_in(commit.as_deref().unwrap_or(BRANCH));
            fs::create_dir_all(folder.join("refs"))?;
            // The file gets its name only when it is whole.
            let mut partial = tempfile::NamedTempFile::new_in(&folder)?;
            io::copy(&mut progress(&body)?.wrap_read(body.into_reader()), &mut partial)?;
            fs::create_dir_all(path.parent().unwrap_or(&folder))?;
            partial.persist(&path)?;
            commit.map_or(Ok(()), |commit| fs::write(&head, commit))?;
            Ok(path)
        };
        download().map_err(|cause| format!("cannot download {url}: {cause}").into())
    }

    /// The body and its commit. Redirects are followed here, since it is they that name the commit.
    fn get(&self, mut url: Uri) -> Outcome<(Body, Option<String>)> {
        let (agent, hub, mut commit) = (self.agent(), origin(&url), None);
        for _ in 0..=MAX_REDIRECTS {
            let mut request = agent.get(&url);
            if let Some(token) = self.token.as_ref().filter(|_| origin(&url) == hub) {
                request = request.header("Authorization", format!("Bearer {token}"));
            }
            let response = request.call()?;
            let header = |name| response.headers().get(name)?.to_str().ok();
            // It becomes a folder's name.
            let is_hash = |it: &&str| it.len() == 40 && it.chars().all(|c| c.is_ascii_hexdigit());
            commit = commit.or(header("x-repo-commit").filter(is_hash).map(String::from));
            url = match (response.status().as_u16(), header("location")) {
                (200, _) => return Ok((response.into_body(), commit)),
                (301..=308, Some(path)) if path.starts_with('/') => {
                    (origin(&url) + path).parse()?
                }
                (301..=308, Some(other)) => other.parse()?,
                (status @ (401 | 403), _) => {
                    return Err(format!("status {status}; HF_TOKEN must give access to it").into());
                }
                (status, _) => return Err(format!("status {status}").into()),
            };
        }
        Err("there are too many redirects".into())
    }

    fn agent(&self) -> Agent {
        // It fails only if there is a provider already.
        #[allow(deprecated, reason = "public weights need no post-quantum secrecy")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        Agent::config_builder()
            .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
            .proxy(self.proxy.clone())
            .max_redirects(0)
            .http_status_as_error(false)
            .timeout_resolve(Some(self.timeout))
            .timeout_connect(Some(self.timeout))
            .timeout_per_read(Some(self.timeout))
            .build()
            .new_agent()
    }
}

/// The scheme, host and port.
fn origin(url: &Uri) -> String {
    let authority = url.authority().map_or("", |authority| authority.as_str());
    format!("{}://{authority}", url.scheme_str().unwrap_or_default())
}

fn progress(body: &Body) -> Outcome<ProgressBar> {
    let style = ProgressStyle::with_template("downloading {wide_bar} {bytes}/{total_bytes} {eta}")?;
    let bar = body.content_length().map_or_else(ProgressBar::no_length, ProgressBar::new);
    Ok(bar.with_style(style))
}
