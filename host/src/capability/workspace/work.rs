//! The work as it stands, as a git tree.

use super::{History, base::Choice, trees};
use crate::{
    capability::{
        World,
        git::{LeftOut, Repository, Trees},
    },
    record::{
        Base,
        request::{Fault, FileState, Revision},
    },
};

pub(super) struct Work {
    pub trees: Trees,
    pub tree: String,
    pub head_tree: String,
    head: Revision,
    /// No tree holds these.
    in_submodules: Vec<(String, FileState)>,
}

impl Work {
    pub async fn read(
        world: &World,
        repository: &Repository,
        left_out: &LeftOut,
    ) -> Result<Self, Fault> {
        let head = repository.resolve("HEAD").await.map_err(|fault| {
            Fault::Unavailable(format!(
                "{fault}, so there is no base; commit the work first"
            ))
        })?;
        let trees = trees(world, repository, &head.commit).await?;
        let (tree, head_tree) =
            tokio::try_join!(trees.of_work(left_out), trees.of_commit(&head.commit))?;
        Ok(Self {
            tree,
            head_tree,
            in_submodules: repository
                .nested_changes(&trees.submodules().await?)
                .await?,
            trees,
            head,
        })
    }

    pub async fn base(
        &self,
        repository: &Repository,
        history: &History,
        fallback: Option<&str>,
    ) -> Result<Base, Fault> {
        let choice = Choice {
            history,
            repository,
            trees: &self.trees,
            head: &self.head,
            work_tree: &self.tree,
            fallback,
        };
        let mut base = choice.make().await?;
        if history.may_vouch && self.is(&self.head_tree) {
            base.vouches_for = Some(self.head.commit.clone());
        }
        Ok(base)
    }

    /// Whether no file differs from a tree.
    pub fn is(&self, tree: &str) -> bool {
        self.in_submodules.is_empty() && self.tree == tree
    }

    pub async fn changes_since(&self, tree: &str) -> Result<Vec<(String, FileState)>, Fault> {
        let mut changes = self.trees.changes(tree, &self.tree).await?;
        changes.extend_from_slice(&self.in_submodules);
        Ok(changes)
    }
}
