//! Where tools are known to keep credentials and caches.
//!
//! A place starts with `/`, or with the variable that names its folder. `~` is the home folder.

use std::{
    env, fs,
    path::{Path, PathBuf},
    sync::{LazyLock, Once},
};

use regex::bytes::Regex;

use crate::{
    capability::launch::search_path,
    system::{Way, file},
};

/// What a variable stands for when it is not set.
const DEFAULTS: [(&str, &str); 8] = [
    ("XDG_CACHE_HOME", "~/.cache"),
    ("XDG_CONFIG_HOME", "~/.config"),
    ("XDG_DATA_HOME", "~/.local/share"),
    ("CARGO_HOME", "~/.cargo"),
    ("CLAUDE_CONFIG_DIR", "~/.claude"),
    ("CODEX_HOME", "~/.codex"),
    ("GOPATH", "~/go"),
    ("GRADLE_USER_HOME", "~/.gradle"),
];

const CREDENTIALS: &str = "
    ~/.ssh ~/.gnupg ~/.pki ~/.password-store ~/.netrc ~/.git-credentials ~/.vault-token
    XDG_CONFIG_HOME/git/credentials XDG_CONFIG_HOME/gh XDG_CONFIG_HOME/hub
    XDG_CONFIG_HOME/glab-cli XDG_CONFIG_HOME/op XDG_CONFIG_HOME/sops XDG_DATA_HOME/keyrings
    XDG_DATA_HOME/kwalletd XDG_DATA_HOME/python_keyring

    ~/.aws ~/.azure ~/.oci ~/.boto ~/.s3cfg ~/.kube ~/.docker/config.json ~/.fly/config.yml
    ~/.terraform.d/credentials.tfrc.json ~/.pulumi/credentials.json XDG_CONFIG_HOME/gcloud
    XDG_CONFIG_HOME/doctl XDG_CONFIG_HOME/rclone XDG_CONFIG_HOME/netlify XDG_CONFIG_HOME/.wrangler
    XDG_CONFIG_HOME/containers/auth.json XDG_DATA_HOME/com.vercel.cli ~/.pgpass ~/.my.cnf
    ~/.mylogin.cnf

    ~/.pypirc ~/.gem/credentials CARGO_HOME/credentials CARGO_HOME/credentials.toml
    XDG_CONFIG_HOME/pypoetry/auth.toml XDG_CONFIG_HOME/composer/auth.json
    XDG_DATA_HOME/uv/credentials XDG_CACHE_HOME/huggingface/token
    XDG_CACHE_HOME/huggingface/stored_tokens

    CLAUDE_CONFIG_DIR/.credentials.json ~/.claude.json CODEX_HOME/auth.json
    ~/.gemini/oauth_creds.json ~/.gemini/.env ~/.hermes/.env ~/.hermes/auth.json
    ~/.copilot/config.json XDG_CONFIG_HOME/github-copilot XDG_CONFIG_HOME/cursor/auth.json

    ~/.mozilla XDG_CONFIG_HOME/google-chrome XDG_CONFIG_HOME/chromium XDG_CONFIG_HOME/BraveSoftware
    XDG_CONFIG_HOME/microsoft-edge ~/.bash_history ~/.zsh_history ~/.Xauthority

    /run/secrets /run/credentials XDG_RUNTIME_DIR/containers/auth.json";

/// These name credentials. One that leads into the work tree names a test's fixture.
const POINTERS: &str = "
    AWS_SHARED_CREDENTIALS_FILE AWS_WEB_IDENTITY_TOKEN_FILE AZURE_CONFIG_DIR CLOUDSDK_CONFIG
    CREDENTIALS_DIRECTORY DOCKER_CONFIG/config.json GH_CONFIG_DIR GNUPGHOME
    GOOGLE_APPLICATION_CREDENTIALS KUBECONFIG NETRC PGPASSFILE";

/// A tool may not start without these, so one is hidden only if it holds a secret.
const SETTINGS: &str = "
    ~/.npmrc NPM_CONFIG_USERCONFIG ~/.yarnrc ~/.yarnrc.yml ~/.bunfig.toml ~/.pip/pip.conf
    XDG_CONFIG_HOME/pip/pip.conf XDG_CONFIG_HOME/uv/uv.toml ~/.m2/settings.xml
    GRADLE_USER_HOME/gradle.properties ~/.bundle/config";

/// Whoever can write these chooses what our own git runs.
const GIT_SETTINGS: &str =
    "~/.gitconfig XDG_CONFIG_HOME/git/config GIT_CONFIG_GLOBAL GIT_CONFIG_SYSTEM /etc/gitconfig";

/// Each program with its caches. No folder of programs or of settings is among them.
const CACHES: [(&str, &str); 17] = [
    (
        "cargo",
        "CARGO_HOME/registry CARGO_HOME/git CARGO_TARGET_DIR",
    ),
    (
        "go",
        "XDG_CACHE_HOME/go-build GOPATH/pkg GOCACHE GOMODCACHE",
    ),
    ("golangci-lint", "XDG_CACHE_HOME/golangci-lint"),
    ("staticcheck", "XDG_CACHE_HOME/staticcheck"),
    (
        "npm",
        "~/.npm npm_config_cache NPM_CONFIG_CACHE XDG_CACHE_HOME/node-gyp",
    ),
    ("corepack", "XDG_CACHE_HOME/node"),
    ("pnpm", "XDG_CACHE_HOME/pnpm XDG_DATA_HOME/pnpm/store"),
    (
        "yarn",
        "XDG_CACHE_HOME/yarn ~/.yarn/berry YARN_CACHE_FOLDER",
    ),
    ("bun", "~/.bun/install/cache"),
    ("deno", "XDG_CACHE_HOME/deno DENO_DIR"),
    ("pip", "XDG_CACHE_HOME/pip PIP_CACHE_DIR"),
    ("uv", "XDG_CACHE_HOME/uv UV_CACHE_DIR"),
    ("poetry", "XDG_CACHE_HOME/pypoetry POETRY_CACHE_DIR"),
    ("pre-commit", "XDG_CACHE_HOME/pre-commit"),
    ("ccache", "XDG_CACHE_HOME/ccache CCACHE_DIR"),
    ("mvn", "~/.m2/repository ~/.m2/wrapper"),
    (
        "gradle",
        "GRADLE_USER_HOME/caches GRADLE_USER_HOME/daemon GRADLE_USER_HOME/native
         GRADLE_USER_HOME/wrapper GRADLE_USER_HOME/.tmp",
    ),
];

/// Every other tool's cache is in here. Cargo's locks keep two builds apart.
const OTHER_CACHES: &str =
    "XDG_CACHE_HOME CARGO_HOME/.package-cache CARGO_HOME/.package-cache-mutate";

/// Whose places are meant.
#[derive(Clone, Copy)]
pub(super) enum Owner<'a> {
    Host,
    /// Another user, who has this home folder and none of our environment.
    Other(&'a Path),
}

impl Owner<'_> {
    pub fn home(self) -> Option<PathBuf> {
        match self {
            Self::Host => env::home_dir(),
            Self::Other(home) => Some(home.into()),
        }
    }

    /// Those that are there.
    pub fn credentials(self, work_tree: &Path) -> Vec<PathBuf> {
        let pointed_at = real(self.places(POINTERS)).filter(|path| !path.starts_with(work_tree));
        // A job may keep those in its work tree, which must stay open to new files.
        let holds_home = self.home().is_some_and(|home| home.starts_with(work_tree));
        let settings = self
            .places(SETTINGS)
            .filter(|path| holds_home || !path.starts_with(work_tree));
        let settings = real(settings).filter(|path| holds_secret(path));
        let fixed = real(self.places(CREDENTIALS));
        fixed.chain(pointed_at).chain(settings).collect()
    }

    /// A command cannot make a folder beside a hidden one, so this makes those of the programs
    /// that are installed.
    pub fn caches(self) -> Vec<PathBuf> {
        let mut caches = Vec::from_iter(self.places(OTHER_CACHES));
        for (program, places) in CACHES {
            for place in self.places(places) {
                if matches!(self, Self::Host) && !place.exists() && is_installed(program) {
                    let _ = fs::create_dir_all(&place);
                }
                caches.push(place);
            }
        }
        caches
    }

    fn places(self, list: &'static str) -> impl Iterator<Item = PathBuf> {
        list.split_whitespace()
            .filter_map(move |place| self.place(place))
    }

    fn place(self, place: &str) -> Option<PathBuf> {
        let (start, rest) = place.split_once('/').unwrap_or((place, ""));
        let folder = match start {
            "" => "/".into(),
            "~" => self.home()?,
            variable => self.variable(variable)?,
        };
        Some(folder.join(rest).components().collect())
    }

    fn variable(self, name: &str) -> Option<PathBuf> {
        let set =
            file::from_env(name).filter(|path| path.is_absolute() && matches!(self, Self::Host));
        set.or_else(|| self.place(DEFAULTS.iter().find(|(variable, _)| *variable == name)?.1))
    }
}

/// Where our own git finds its settings and its programs, whether or not they are there yet.
pub(super) fn sources_of_git() -> Vec<PathBuf> {
    distrust_caches();
    let settings = Owner::Host.places(GIT_SETTINGS);
    settings.chain(search_path::trusted()).collect()
}

/// Keeps the host from running a program that a confined command has left in a cache.
pub(in crate::capability) fn distrust_caches() {
    static DONE: Once = Once::new();
    DONE.call_once(|| {
        let lists = CACHES
            .iter()
            .map(|(_, places)| *places)
            .chain([OTHER_CACHES]);
        for cache in lists.flat_map(|list| Owner::Host.places(list)) {
            search_path::distrust(&Way::to(&cache).end);
        }
    });
}

/// The variables that give a command caches of its own.
pub(super) fn caches_within(folder: &Path) -> [(&'static str, PathBuf); 4] {
    [
        "XDG_CACHE_HOME",
        "GOCACHE",
        "UV_CACHE_DIR",
        "npm_config_cache",
    ]
    .map(|name| (name, folder.join(name)))
}

fn real(paths: impl Iterator<Item = PathBuf>) -> impl Iterator<Item = PathBuf> {
    paths
        .filter(|path| path.exists())
        .filter_map(|path| path.canonicalize().ok())
}

fn is_installed(program: &str) -> bool {
    let path = env::var_os("PATH").unwrap_or_default();
    env::split_paths(&path).any(|folder| folder.join(program).is_file())
}

fn holds_secret(path: &Path) -> bool {
    static SECRET: LazyLock<Regex> = LazyLock::new(|| {
        let pattern =
            r"(?i-u)_auth|authident|token|password|secret|://[^\s/]+@|BUNDLE_\w+__\w+: .+:";
        Regex::new(pattern).expect("the regex is valid")
    });
    file::read_within(path, 1 << 20).map_or(true, |text| SECRET.is_match(&text))
}
