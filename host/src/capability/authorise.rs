//! Whether a check may make a request. Performing one takes an [`Authorised`],
//! which only this module can make.

use super::{World, files::ReadGrants, http::HttpGrants};
use crate::{
    Capability,
    record::{
        Grants,
        request::{Command, GitQuery, Request},
    },
    text::{
        database,
        pattern::{Pattern, escape, join, normalise},
        show_argv,
    },
};

/// One check's grants, ready to be asked.
pub(super) struct Permissions {
    pub grants: Grants,
    pub files: ReadGrants,
    pub http: HttpGrants,
    held_out: Vec<Pattern>,
}

/// A request that both the operator and the contract allow.
pub(super) struct Authorised<'a> {
    request: &'a Request,
    world: &'a World,
    permissions: &'a Permissions,
}

impl<'a> Authorised<'a> {
    pub fn request(&self) -> &'a Request {
        self.request
    }

    pub fn world(&self) -> &'a World {
        self.world
    }

    pub fn permissions(&self) -> &'a Permissions {
        self.permissions
    }
}

impl Permissions {
    pub fn new(grants: &Grants) -> Self {
        Self {
            files: ReadGrants::new(grants),
            http: HttpGrants::new(grants),
            held_out: grants
                .held_out
                .iter()
                .flat_map(|glob| Pattern::alternatives(glob))
                .collect(),
            grants: grants.clone(),
        }
    }

    pub fn is_held_out(&self, path: &str) -> bool {
        self.held_out
            .iter()
            .any(|tests| tests.covers(&normalise(path)))
    }

    /// A path meets its grants again as it is opened, when its links are known.
    pub fn authorise<'a>(
        &'a self,
        world: &'a World,
        request: &'a Request,
    ) -> Result<Authorised<'a>, String> {
        let kind = request.capability();
        check_operator(world, kind)?;
        if kind == Capability::Run
            && world.access.demands_confinement
            && self.grants.confine.is_none()
        {
            let why = "the check needs `run`, which this host allows only to a confined command; \
                       set `confine = true` in the contract, or under `serve` set --run-as";
            return Err(why.into());
        }
        if let Some(grant) = self.missing_grant(request) {
            return Err(format!(
                "the check may not {request}; if it should, add {grant} to `allow.{kind}`"
            ));
        }
        if let Request::Http(request) = request {
            self.http.check(request)?;
        }
        if let Request::Workspace { .. } = request {
            if !self.grants.workspace {
                return Err(format!(
                    "the check may not {request}; if it should, set `allow.workspace = true`"
                ));
            }
            // It reads the work tree's files and its repository too.
            check_operator(world, Capability::Read)?;
            check_operator(world, Capability::Git)?;
        }
        if let Request::Run { command, checkout } = request {
            self.check_surroundings(command)?;
            // A copy of the work tree is made with git.
            if checkout.is_some() {
                let query = GitQuery::Changes { ignore: Vec::new() };
                self.authorise(
                    world,
                    &Request::Git {
                        repo: ".".into(),
                        query,
                    },
                )?;
            }
        }
        Ok(Authorised {
            request,
            world,
            permissions: self,
        })
    }

    /// What the contract would have to add, as it would write it.
    fn missing_grant(&self, request: &Request) -> Option<String> {
        let grants = &self.grants;
        match request {
            Request::Read { path } | Request::ReadRange { path, .. } | Request::Stat { path } => {
                unless(self.files.allow(&normalise(path)), path)
            }
            Request::Glob { pattern, .. } => unless(self.files.allow_listing(pattern), pattern),
            Request::Look { path, .. } => unless(self.files.allow_look(&normalise(path)), path),
            Request::List { path } => unless(
                self.files.allow_look(&normalise(path)),
                &join(&escape(path), "*"),
            ),
            Request::Git { repo, .. } => unless(grants.git.contains(&normalise(repo)), repo),
            Request::Sql { database: name, .. } => {
                unless(grants.sql.contains(&database::normalise(name)), name)
            }
            Request::Run { command, .. } => {
                unless(grants.run.contains(&command.argv), &command.argv)
            }
            Request::Watch { .. } => (!grants.runs_commands()).then(|| "a command".into()),
            Request::Base { .. } | Request::Changed { .. } => {
                unless(grants.git.iter().any(|repo| repo == "."), &".")
            }
            Request::Http(_) | Request::Workspace { .. } => None,
        }
    }

    fn check_surroundings(&self, command: &Command) -> Result<(), String> {
        let folder = self.grants.run_dir.as_deref().unwrap_or(".");
        if normalise(&command.dir) != folder || command.env != self.grants.run_env {
            let command = show_argv(&command.argv);
            return Err(format!(
                "{command} is granted, but not in another folder or environment"
            ));
        }
        Ok(())
    }
}

fn check_operator(world: &World, kind: Capability) -> Result<(), String> {
    if world.access.denies(kind) {
        return Err(format!(
            "the check needs `{kind}`, which this host denies; its operator can lift --deny"
        ));
    }
    Ok(())
}

fn unless(is_granted: bool, grant: &impl std::fmt::Debug) -> Option<String> {
    (!is_granted).then(|| format!("{grant:?}"))
}
