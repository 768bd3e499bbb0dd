//! What a reader has asked to see. It is all in the URL, so any page can be linked to.

use std::{fmt::Display, str::FromStr};

use jiff::{SignedDuration, Timestamp};
use maud::{Markup, html};
use serde::{Deserialize, Deserializer, de::Error};
use strum::VariantArray;
use url::form_urlencoded;

use super::{Site, layout::Text};
use crate::{
    TickFilter,
    gate::history::{Cursor, EntryKind, Need, Stats},
    report::stats::{GroupBy, groupings},
};

pub(super) const DAY: SignedDuration = SignedDuration::from_hours(24);
pub(super) const ALL_TIME: u16 = 0;
const PERIODS: [u16; 5] = [1, 7, 30, 90, ALL_TIME];
/// A field offers this many names, and takes any.
const SUGGESTED: usize = 50;

/// A form sends a field that was left empty, which is no choice.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(super) struct Choice {
    /// Whole days in UTC, with today.
    #[serde(deserialize_with = "given")]
    pub days: Option<u16>,
    #[serde(deserialize_with = "given")]
    pub repository: Option<String>,
    #[serde(deserialize_with = "given")]
    pub host: Option<String>,
    #[serde(deserialize_with = "given")]
    pub harness: Option<String>,
    #[serde(deserialize_with = "given")]
    pub contract: Option<String>,
    #[serde(deserialize_with = "given")]
    pub show: Option<Show>,
    #[serde(deserialize_with = "given")]
    pub unmet: Option<String>,
    /// Of a conversation.
    #[serde(deserialize_with = "given")]
    pub id: Option<String>,
    #[serde(deserialize_with = "given")]
    pub after: Option<Cursor>,
    /// How many of a tick's checks the pages before have had.
    #[serde(deserialize_with = "given")]
    pub skip: Option<usize>,
}

fn given<'de, D, T>(field: D) -> Result<Option<T>, D::Error>
where
    D: Deserializer<'de>,
    T: FromStr<Err: Display>,
{
    let text = String::deserialize(field)?;
    let text = Some(text.trim()).filter(|text| !text.is_empty());
    text.map(str::parse).transpose().map_err(D::Error::custom)
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Show {
    Kind(EntryKind),
    Cheats,
    Waiting(Need),
}

impl Show {
    fn all() -> impl Iterator<Item = Self> {
        let kinds = EntryKind::VARIANTS.iter().copied().map(Self::Kind);
        let needs = Need::VARIANTS.iter().copied().map(Self::Waiting);
        kinds.chain([Self::Cheats]).chain(needs)
    }

    fn word(self) -> String {
        match self {
            Self::Kind(kind) => kind.to_string(),
            Self::Cheats => "cheats".into(),
            Self::Waiting(need) => format!("waiting-{need}"),
        }
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Kind(EntryKind::Done) => "Done",
            Self::Kind(EntryKind::NotDone) => "Not done",
            Self::Kind(EntryKind::Blocked) => "Blocked",
            Self::Kind(EntryKind::GaveUp) => "Gave up",
            Self::Kind(EntryKind::Refused) => "Refused",
            Self::Cheats => "Cheats caught",
            Self::Waiting(Need::Review) => "Tests to accept",
            Self::Waiting(Need::GaveUp) => "Gave up, still not done",
            Self::Waiting(Need::Blocked) => "Still blocked",
        }
    }
}

impl FromStr for Show {
    type Err = String;

    fn from_str(word: &str) -> Result<Self, String> {
        Self::all().find(|show| show.word() == word).ok_or_else(|| {
            let words = Vec::from_iter(Self::all().map(Self::word));
            format!("the choices are {}", words.join(", "))
        })
    }
}

pub(super) fn today() -> Timestamp {
    let now = Timestamp::now().as_second();
    Timestamp::from_second(now - now.rem_euclid(DAY.as_secs())).unwrap_or_default()
}

pub(super) fn period(days: u16) -> String {
    match days {
        ALL_TIME => "All time".into(),
        1 => "Today".into(),
        _ => format!("Last {days} days"),
    }
}

impl Choice {
    pub fn filter(&self) -> TickFilter {
        let days = self.days.filter(|&days| days != ALL_TIME);
        let mut filter = TickFilter {
            since: days.and_then(|days| today().checked_sub(DAY * i32::from(days - 1)).ok()),
            repository: self.repository.clone(),
            host: self.host.clone(),
            harness: self.harness.clone(),
            common_name: self.contract.clone(),
            unmet: self.unmet.clone(),
            conversation: self.id.clone(),
            beyond: self.after,
            ..TickFilter::new()
        };
        match self.show {
            Some(Show::Kind(kind)) => filter.kind = Some(kind),
            Some(Show::Cheats) => filter.only_cheats = true,
            Some(Show::Waiting(need)) => filter.need = Some(need),
            None => {}
        }
        filter
    }

    /// What carries over from one page to another: the period, and where entries are from.
    pub fn source(&self) -> Self {
        Self {
            days: self.days,
            repository: self.repository.clone(),
            host: self.host.clone(),
            harness: self.harness.clone(),
            contract: self.contract.clone(),
            ..Self::default()
        }
    }

    pub fn showing(&self, show: Show) -> Self {
        Self {
            show: Some(show),
            ..self.source()
        }
    }

    pub fn narrowed(&self, by: GroupBy, value: &str) -> Self {
        let mut narrowed = self.source();
        let value = Some(value.to_owned());
        match by {
            GroupBy::Repository => narrowed.repository = value,
            GroupBy::Host => narrowed.host = value,
            GroupBy::Harness => narrowed.harness = value,
        }
        narrowed
    }

    fn chosen(&self, by: GroupBy) -> &Option<String> {
        match by {
            GroupBy::Repository => &self.repository,
            GroupBy::Host => &self.host,
            GroupBy::Harness => &self.harness,
        }
    }

    pub fn link(&self, site: &Site, page: &str) -> String {
        let fields = [
            ("days", self.days.map(|days| days.to_string())),
            ("repository", self.repository.clone()),
            ("host", self.host.clone()),
            ("harness", self.harness.clone()),
            ("contract", self.contract.clone()),
            ("show", self.show.map(Show::word)),
            ("unmet", self.unmet.clone()),
            ("id", self.id.clone()),
            ("after", self.after.map(|cursor| cursor.to_string())),
            ("skip", self.skip.map(|count| count.to_string())),
        ];
        let given = fields
            .into_iter()
            .filter_map(|(name, value)| Some((name, value?)));
        let query = form_urlencoded::Serializer::new(String::new())
            .extend_pairs(given)
            .finish();
        let mark = if query.is_empty() { "" } else { "?" };
        format!("{}{page}{mark}{query}", site.base)
    }

    /// `stats` has the names to offer. A list of entries has more to choose by than the counts do.
    pub fn form(&self, site: &Site, page: &str, stats: &Stats, is_list: bool) -> Markup {
        let days = self.days.unwrap_or(ALL_TIME);
        let other_period = Some(days).filter(|days| !PERIODS.contains(days));
        let action = Self::default().link(site, page);
        html! {
            form.filters method="get" action=(action) aria-label="Filters" {
                label { "Period"
                    select name="days" {
                        @for offered in PERIODS.into_iter().chain(other_period) {
                            option value=(offered) selected[offered == days] { (period(offered)) }
                        }
                    }
                }
                @for grouping in groupings(stats) {
                    (field(grouping.by.name(), self.chosen(grouping.by)))
                    datalist id=(grouping.by.name()) {
                        @for (name, _) in grouping.groups.iter().take(SUGGESTED) {
                            @if !name.is_empty() { option value=(Text(name)) {} }
                        }
                    }
                }
                @if is_list || self.contract.is_some() { (field("contract", &self.contract)) }
                @if is_list {
                    label { "Show"
                        select name="show" {
                            option value="" { "Everything" }
                            @for show in Show::all() {
                                option value=(show.word()) selected[self.show == Some(show)] {
                                    (show.label())
                                }
                            }
                        }
                    }
                    (field("unmet", &self.unmet))
                }
                button { "Filter" }
            }
        }
    }
}

fn field(name: &str, chosen: &Option<String>) -> Markup {
    html! {
        label { (name)
            input name=(name) list=(name) value=[chosen.as_deref().map(Text)] placeholder="any"
                autocomplete="off" autocapitalize="off" spellcheck="false";
        }
    }
}
