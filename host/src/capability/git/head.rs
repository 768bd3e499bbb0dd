//! What is checked out. A tick asks many times, and two small files say it faster than git starts.
//!
//! Anyone can write those files, or link one to a secret. So what they say counts only if git has
//! said the same of this repository.

use std::{path::PathBuf, sync::Mutex};

use super::Repository;
use crate::{
    record::request::{Fault, Revision},
    system::{WorkTree, task::lock},
};

/// Git's last answer, and the work tree that it was for.
static CONFIRMED: Mutex<Option<(PathBuf, Revision)>> = Mutex::new(None);

impl Repository {
    pub(super) async fn head(&self) -> Result<Revision, Fault> {
        if let Some(head) = self.confirmed_head() {
            return Ok(head);
        }
        let head = self.rev_parse("HEAD").await?;
        *lock(&CONFIRMED) = Some((self.top.clone(), head.clone()));
        Ok(head)
    }

    /// It need have no commit yet.
    pub(super) async fn current_branch(&self) -> Result<Option<String>, Fault> {
        if let Some(head) = self.confirmed_head() {
            return Ok(head.current_branch);
        }
        let head = self.git().run(&["symbolic-ref", "--quiet", "HEAD"]).await?;
        let name = head.stdout.trim_end();
        Ok(name.strip_prefix("refs/heads/").map(Into::into))
    }

    fn confirmed_head(&self) -> Option<Revision> {
        let (top, head) = lock(&CONFIRMED).clone()?;
        let tree = WorkTree::at(&top).filter(|_| top == self.top)?;
        let is_same = tree.branch() == head.current_branch && tree.loose_head()? == head.commit;
        is_same.then_some(head)
    }
}
