//! The overview's charts.

use std::{collections::BTreeMap, time::Duration};

use jiff::Timestamp;
use maud::{Markup, html};

use super::{
    Choice, Site,
    chart::{Chart, Series},
    choice::{ALL_TIME, DAY, Show, today},
};
use crate::{
    Result,
    gate::history::{Counts, EntryKind},
    report::stats::show_time,
};

const MAX_DAYS_DRAWN: u16 = 90;

pub(super) fn charts(site: &Site, choice: &Choice, days: u16) -> Result<Markup> {
    let drawn = match days {
        ALL_TIME => MAX_DAYS_DRAWN,
        _ => days.min(MAX_DAYS_DRAWN),
    };
    let last_days = Choice {
        days: Some(drawn),
        ..choice.source()
    };
    let counts: BTreeMap<Timestamp, Counts> = site.gate.days(&last_days.filter())?;
    let days = Vec::from_iter((0..drawn).rev().map(|back| today() - DAY * i32::from(back)));
    let series = |name, class: &str, value: &dyn Fn(&Counts) -> i64| Series {
        name,
        class: class.into(),
        values: Vec::from_iter(days.iter().map(|day| counts.get(day).map_or(0, value))),
    };
    let of = |kind| {
        series(Show::Kind(kind).label(), &kind.to_string(), &|counts| {
            counts.of(kind)
        })
    };
    let cheats = series(Show::Cheats.label(), "cheat", &|counts| counts.cheats);
    let median = series("Median", "took", &|counts| {
        let time = counts.time_to_done();
        time.map_or(0, |time| time.median.as_secs().max(1) as i64)
    });
    let verdicts = [EntryKind::Done, EntryKind::NotDone, EntryKind::Blocked];
    let incidents = vec![of(EntryKind::GaveUp), of(EntryKind::Refused), cheats];
    let chart = |title, series, show| {
        Chart {
            title,
            days: &days,
            series,
            show,
        }
        .render()
    };
    Ok(html! {
        .charts {
            (chart("Ticks", verdicts.map(of).into(), |count| count.to_string()))
            (chart("Give-ups, refusals and cheats", incidents, |count| count.to_string()))
            (chart("From the first block to done", vec![median], show_seconds))
        }
    })
}

fn show_seconds(seconds: i64) -> String {
    match seconds {
        0 => "-".into(),
        _ => show_time(Duration::from_secs(seconds.unsigned_abs())),
    }
}
