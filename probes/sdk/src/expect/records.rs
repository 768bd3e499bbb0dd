//! Matchers applied to a long list, one record at a time.

use serde_json::Value;

use super::{Expect, Located, check_one, tally::Tally};
use crate::{
    Finding, Result, Typing,
    query::{Query, RecordQuery},
};

/// More records than a finding could show.
const SHOWN: usize = 200;

enum Plan<'a> {
    ByRecord(RecordQuery, Box<Tally<'a>>),
    /// It asks only how long the list is.
    Length,
}

impl Expect {
    /// As [`check_as`](Self::check_as), for the list of these `count` records. It holds them all
    /// only for a JSONPath that needs them side by side.
    ///
    /// # Errors
    /// `Invalid` when a JSONPath is malformed.
    pub fn check_records(
        &self,
        count: usize,
        records: impl Iterator<Item = Value>,
        typing: &Typing,
    ) -> Result<Vec<(Finding, Option<String>)>> {
        let Some(mut plans) = self.plan(count, typing)?.filter(|_| !typing.is_xml()) else {
            return self.check_as(&records.collect(), typing);
        };
        let mut outline = Vec::new();
        for (position, record) in records.enumerate() {
            if position < SHOWN {
                outline.push(record.clone());
            }
            let list = Value::Array(vec![record]);
            for plan in &mut plans {
                if let Plan::ByRecord(by_record, tally) = plan
                    && by_record.is_for(position)
                {
                    tally.add(by_record.query.select(&list, typing), &list, Some(position));
                }
            }
        }
        outline.resize(count, Value::Null);
        let outline = Value::Array(outline);
        let finish = |(plan, (path, matcher))| -> Result<Located> {
            match plan {
                Plan::ByRecord(_, tally) => Ok(tally.finish()),
                Plan::Length => check_one(path, matcher, &outline, typing),
            }
        };
        plans.into_iter().zip(&self.0).map(finish).collect()
    }

    /// `None` if a JSONPath needs the whole list.
    fn plan<'a>(&'a self, count: usize, typing: &'a Typing) -> Result<Option<Vec<Plan<'a>>>> {
        let mut plans = Vec::new();
        for (path, matcher) in &self.0 {
            let query = Query::parse(path)?;
            if query.is_root() && matcher.goes_by_length() {
                plans.push(Plan::Length);
            } else if let Some(by_record) = query.by_record(count) {
                plans.push(Plan::ByRecord(by_record, Tally::new(path, matcher, typing).into()));
            } else {
                return Ok(None);
            }
        }
        Ok(Some(plans))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn one_record_at_a_time_gives_what_the_whole_list_does() {
        let paths = "$ $[*] $.* $[*].a $[*].* $[*].a[0] $[1].a[0] $[0].a $[-1].a $[999].a $[1:].a $[::7].b $[::-1].a \
            $[0,2].a $.a $..a $..* $..[0] $[?@.a>2].b $[?@.b>2] $[?@.a==$[0].a].b $[?length($)>2].a $[*].none";
        let matchers = [
            json!({ "min": 2 }),
            json!("1"),
            json!({ "exists": false }),
            json!({ "length": { "max": 5 } }),
            json!({ "not": { "non_empty": true } }),
            json!({ "contains": { "a": "250", "b": "x" } }),
        ];
        for count in [0, 1, 4, 300] {
            let records = Vec::from_iter((0..count).map(|id| json!({ "a": id.to_string(), "b": "x" })));
            for (path, matcher) in paths.split(' ').flat_map(|path| matchers.iter().map(move |each| (path, each))) {
                let expect: Expect = serde_json::from_value(json!({ path: matcher })).unwrap();
                let one_by_one = expect.check_records(count, records.iter().cloned(), &Typing::Text).unwrap();
                let whole = expect.check_as(&records.clone().into(), &Typing::Text).unwrap();
                assert_eq!(format!("{one_by_one:?}"), format!("{whole:?}"), "{path} = {matcher}");
            }
        }
    }
}
