//! Reading flags kept in a TOML file. They take the same values as on the command line.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use toml::{Spanned, Value};

use super::files::{self, Input};
use super::options::ReadOptions;
use crate::{bad_input, refuse};

const VERSION: i64 = 1;

/// `given`, with what it leaves unsaid taken from the recipe at `path`.
pub fn apply(path: &Path, given: &ReadOptions) -> Result<(ReadOptions, Input)> {
    let name = path.display().to_string();
    let bytes = files::read_bytes(path)?;
    let mut recipe = parse(&name, &files::decode(&bytes))?;
    let folder = path.parent().unwrap_or(Path::new(""));
    for path in recipe.data.iter_mut().chain(&mut recipe.subject_table) {
        *path = folder.join(&*path);
    }

    Ok((given.or(recipe), Input::new(&name, &bytes)))
}

impl ReadOptions {
    /// These flags with their recipe filled in.
    pub fn with_recipe(&self) -> Result<Self> {
        self.recipe.as_ref().map_or_else(|| Ok(self.clone()), |path| Ok(apply(path, self)?.0))
    }
}

fn parse(name: &str, text: &str) -> Result<ReadOptions> {
    let mut table: BTreeMap<Spanned<String>, Value> =
        toml::from_str(text).map_err(|error| bad_input!("{name} is not valid TOML. {error}"))?;
    if let Some(version) = table.remove("version").filter(|version| words(version) != [VERSION.to_string()]) {
        refuse!("{name} is a recipe of version {version}, and this mbefit reads version {VERSION}. Update mbefit");
    }
    let keys = Vec::from_iter(table.keys());
    let flags = table.iter().map(|(key, value)| (key.get_ref().as_str(), words(value)));
    ReadOptions::from_words(flags).map_err(|(place, mistake)| {
        let line = 1 + text.bytes().take(keys[place].span().start).filter(|&byte| byte == b'\n').count();
        bad_input!("{name}, line {line}: '{}' {mistake}", keys[place].get_ref())
    })
}

/// A value as it would be typed, once for each use of its flag.
fn words(value: &Value) -> Vec<String> {
    match value {
        Value::String(text) => vec![text.clone()],
        Value::Array(items) => items.iter().flat_map(words).collect(),
        Value::Table(pairs) => pairs.iter().map(|(key, value)| format!("{key}={}", words(value).join(","))).collect(),
        other => vec![other.to_string()],
    }
}
