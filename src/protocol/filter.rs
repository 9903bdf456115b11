//! The things that can change, and sets of them.

use std::ops::Deref;

use foldhash::fast::RandomState;
use indexmap::{Equivalent, IndexSet};

use super::Text;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Listing {
    Tools,
    Prompts,
    Resources,
    /// Has no notification of its own: it changes with `Resources`.
    Templates,
}

impl Listing {
    pub const WATCHABLE: [Self; 3] = [Self::Tools, Self::Prompts, Self::Resources];

    pub fn of_method(method: &str) -> Option<Self> {
        Self::WATCHABLE.into_iter().chain([Self::Templates]).find(|listing| listing.method() == method)
    }

    pub fn method(self) -> &'static str {
        match self {
            Self::Tools => "tools/list",
            Self::Prompts => "prompts/list",
            Self::Resources => "resources/list",
            Self::Templates => "resources/templates/list",
        }
    }

    /// The member of a result that holds the entries.
    pub fn member(self) -> &'static str {
        match self {
            Self::Tools => "tools",
            Self::Prompts => "prompts",
            Self::Resources => "resources",
            Self::Templates => "resourceTemplates",
        }
    }
}

/// A list or a resource. `Item<&str>` hashes like `Item`, so a lookup needs no allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Item<Uri = Text> {
    List(Listing),
    Resource(Uri),
}

impl<Uri: Deref<Target = str>> Item<Uri> {
    pub fn borrowed(&self) -> Item<&str> {
        match self {
            Self::List(listing) => Item::List(*listing),
            Self::Resource(uri) => Item::Resource(uri),
        }
    }
}

impl Item<&str> {
    pub fn owned(self) -> Item {
        match self {
            Self::List(listing) => Item::List(listing),
            Self::Resource(uri) => Item::Resource(Text::new(uri)),
        }
    }
}

impl Equivalent<Item> for Item<&str> {
    fn equivalent(&self, key: &Item) -> bool {
        *self == key.borrowed()
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Filter {
    lists: [bool; 4],
    uris: IndexSet<Text, RandomState>,
    /// For the stream of a task, which follows no item.
    pub task_ids: Vec<String>,
}

impl Filter {
    pub const MAX_URIS: usize = 1_000_000;

    pub fn insert(&mut self, item: Item) {
        match item {
            Item::List(listing) => self.lists[listing as usize] = true,
            Item::Resource(uri) => drop(self.uris.insert(uri)),
        }
    }

    pub fn remove(&mut self, item: Item<&str>) {
        match item {
            Item::List(listing) => self.lists[listing as usize] = false,
            Item::Resource(uri) => drop(self.uris.swap_remove(uri)),
        }
    }

    pub fn contains(&self, item: Item<&str>) -> bool {
        match item {
            Item::List(listing) => self.lists[listing as usize],
            Item::Resource(uri) => self.uris.contains(uri),
        }
    }

    /// Shares the URI's memory if the filter has it. That is the usual case, and then an event allocates no text.
    pub fn own(&self, item: Item<&str>) -> Item {
        let Item::Resource(uri) = item else { return item.owned() };
        Item::Resource(self.uris.get(uri).cloned().unwrap_or_else(|| Text::new(uri)))
    }

    /// Whether an event was asked for. URIs are opaque, so any of them may be a part of one that was.
    pub fn admits(&self, item: Item<&str>) -> bool {
        match item {
            Item::List(_) => self.contains(item),
            Item::Resource(_) => self.has_uris(),
        }
    }

    pub fn has_uris(&self) -> bool {
        !self.uris.is_empty()
    }

    pub fn len(&self) -> usize {
        self.lists().count() + self.uris.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn lists(&self) -> impl Iterator<Item = Listing> {
        Listing::WATCHABLE.into_iter().filter(|listing| self.lists[*listing as usize])
    }

    pub fn uris(&self) -> impl Iterator<Item = &Text> {
        self.uris.iter()
    }

    pub fn items(&self) -> impl Iterator<Item = Item> {
        self.lists().map(Item::List).chain(self.uris().cloned().map(Item::Resource))
    }
}

impl FromIterator<Item> for Filter {
    fn from_iter<Items: IntoIterator<Item = Item>>(items: Items) -> Self {
        let mut filter = Self::default();
        for item in items {
            filter.insert(item);
        }
        filter.uris.shrink_to_fit();
        filter
    }
}
