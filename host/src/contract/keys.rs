//! The keys that the host reads in a contract. Any other key of a check is its probe's option.
//!
//! These enums are the one list. The reader takes keys by them, `donegate schema`
//! describes each with its doc comment, and a test compares the manual with that.

use strum::{Display, EnumMessage, VariantArray, VariantNames};

#[derive(Clone, Copy, Display, EnumMessage, VariantArray, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum TopKey {
    /// The contract's name in reports. Default: its folder's.
    Name,
    /// A note for readers.
    Description,
    /// Files whose checks and settings count as if they stood here.
    Include,
    /// Folders or globs. Each one's `done.toml` runs in its own folder, and counts toward this
    /// verdict. `!` excludes.
    Members,
    /// Defaults for variables.
    Vars,
    /// Defaults for every check's limits.
    Limits,
    /// Confines every command, those of members and tasks too: `true`, `"if-available"` or a table.
    Confine,
    /// Files, folders or globs that an approval or an item pins. `!` excludes.
    /// `{ absent = "conftest.py" }` pins that there is no such file.
    Protect,
    /// Files, folders or globs that the receipt names by digest, such as what was built.
    /// `!` excludes.
    Subjects,
    /// Under the hook, a turn that changed nothing gets no tick and no block.
    SkipUnchangedTurns,
    /// A table for each check, as in `[check.tests]`.
    Check,
}

#[derive(Clone, Copy, Display, EnumMessage, VariantArray, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum CheckKey {
    /// A built-in's name, the path of a component, or an `oci://` reference.
    Probe,
    /// The digest that the probe must have, checked before it is compiled.
    Sha256,
    /// The file of a public key that must have signed an `oci://` probe.
    Publisher,
    /// The criterion in words, shown with a failure.
    Description,
    /// The check is reported, and leaves the verdict alone.
    Optional,
    /// It runs after these checks have passed or been skipped, and is otherwise `not-run`.
    Needs,
    /// Runs it once for each item of a list, with the item in `${item}`.
    Each,
    /// It is skipped unless these files have changed.
    When,
    /// Words by which `--tag` selects it.
    Tags,
    /// Values for the checks that need this one: a JSONPath for each name.
    Capture,
    /// Runs it again after a fail, an `unavailable` or a silent server.
    Retry,
    /// Runs this many times. It is blocked if the statuses differ, or the findings of
    /// passing runs do.
    Stable,
    /// What one run may spend.
    Limits,
    /// Grants, beyond those that a built-in's options imply.
    Allow,
    /// Adjusts the contract's `confine` for this check's commands. `false` lifts it.
    Confine,
    /// From header name to environment variable, or to `{ env = "TOKEN", prefix = "Bearer " }`.
    /// The host adds it for the check's first origin alone, and hides the variable from commands.
    SecretHeaders,
}

#[derive(Clone, Copy, Display, EnumMessage, VariantArray, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum EachKey {
    /// A file. Each line is an item, unless it is blank or starts with `#`.
    Lines,
    /// Globs. Each file that they match is an item. `!` excludes.
    Glob,
    /// The same, for folders.
    Dirs,
    /// Files, folders or globs. Each file there that is new or edited since the base is an item.
    /// `!` excludes.
    Changed,
    /// The URL or path of a sitemap, or of an index of them. Each page's URL is an item.
    Sitemap,
    /// With no item, the check is skipped. Default: it fails.
    AllowEmpty,
}

#[derive(Clone, Copy, Display, EnumMessage, VariantArray, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum WhenKey {
    /// Files, folders or globs, of which one must be new, edited or gone since the base.
    /// `!` excludes.
    Changed,
    /// It also runs when HEAD is the base and no file is edited or gone, as in CI on the default branch.
    OrUnchanged,
}

#[derive(Clone, Copy, Display, EnumMessage, VariantArray, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum SecretKey {
    /// The environment variable that holds the secret.
    Env,
    /// Text to send before it.
    Prefix,
}

#[derive(Clone, Copy, Display, EnumMessage, VariantArray, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum RetryKey {
    /// How long to go on trying.
    For,
    /// The wait between runs. Default: 1s.
    Every,
    /// `"blocked"` reports a fail that outlasts the retries as blocked. Default: `"fail"`.
    Then,
}

#[derive(Clone, Copy, Display, EnumMessage, VariantArray, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum LimitKey {
    /// Wasm instructions, roughly. Default: 100,000,000,000.
    Fuel,
    /// One run, with all its requests. Default: 60s, and 10m for `command`, `tests` and
    /// `red-green`.
    Time,
    /// All of the probe's memories and tables, and any one answer. Default: 2GiB.
    Memory,
    /// The bytes of all answers. Default: 4GiB.
    Read,
    /// The probe's HTTP requests. Default: 1,000; none for a probe of WIT 1.0 whose origins are all whole.
    Requests,
    /// Compiling a custom probe that is not in the cache. Default: 2m.
    Compile,
}

#[derive(Clone, Copy, Display, EnumMessage, VariantArray, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum ConfineKey {
    /// More files and folders to write, and Unix sockets to connect to.
    Write,
    /// Credentials to read after all.
    Read,
    /// Variables to pass on although they look like secrets.
    Env,
    /// `false` shuts off the network, and loopback too. Default: `true`.
    Network,
    /// The most processes and threads at once. Default: 4,096.
    Processes,
    /// The most memory, over all the processes. Default: three quarters of the machine's.
    Memory,
    /// Runs with less confinement, or none, where the system cannot do it all. Default: `false`.
    IfAvailable,
}
