//! Reading flags from their names and words, as recipes and advice give them. A field's type says what its words mean.

use std::fmt;

use serde::Deserialize;
use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{self, Deserializer, IntoDeserializer, Visitor};

use super::options::ReadOptions;

/// Fields that a record holds, and that no key may set.
const NOT_KEYS: [&str; 2] = ["recipe", "in_memory"];

impl ReadOptions {
    /// Each flag has a word for each time that it would be typed. A mistake comes with the place of its flag.
    pub(super) fn from_words<'a>(
        flags: impl IntoIterator<Item = (&'a str, Vec<String>)>,
    ) -> Result<Self, (usize, Mistake)> {
        let mut place = 0;
        let fields = flags.into_iter().enumerate().map(|(index, (name, words))| {
            place = index;
            let field = Some(name.replace('-', "_")).filter(|field| !NOT_KEYS.contains(&field.as_str()));
            (field.unwrap_or_default(), Words(words))
        });
        let mut read = Self::deserialize(MapDeserializer::new(fields)).map_err(|mistake| (place, mistake))?;
        let Self { subject, phases, options, missing, rewards, by, .. } = &mut read;
        for list in [subject, phases, options, missing, rewards, by] {
            *list = list.iter().flat_map(|word| word.split(',')).map(String::from).collect();
        }
        Ok(read)
    }
}

/// The cause and the remedy, to follow the flag's name.
#[derive(Debug)]
pub struct Mistake(String);

impl fmt::Display for Mistake {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for Mistake {}

impl de::Error for Mistake {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self(message.to_string())
    }

    fn unknown_field(_: &str, fields: &[&str]) -> Self {
        let keys = Vec::from_iter(fields.iter().copied().filter(|field| !NOT_KEYS.contains(field)));
        Self(format!("is not a reading flag. The keys are version, {}", keys.join(", ").replace('_', "-")))
    }

    fn unknown_variant(word: &str, variants: &[&str]) -> Self {
        Self(format!("cannot be '{word}'. Write {}", variants.join(" or ")))
    }

    fn duplicate_field(_: &str) -> Self {
        Self("is also given in another spelling. Keep one".into())
    }
}

struct Words(Vec<String>);

impl Words {
    fn one(self) -> Result<String, Mistake> {
        let [word] = self.0.try_into().map_err(|_| Mistake("takes one value. Write it without a list".into()))?;
        Ok(word)
    }

    fn parsed<T: std::str::FromStr>(self, wanted: &str) -> Result<T, Mistake> {
        let word = self.one()?;
        word.parse().map_err(|_| Mistake(format!("cannot be '{word}'. Write {wanted}")))
    }
}

impl IntoDeserializer<'_, Mistake> for Words {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'de> Deserializer<'de> for Words {
    type Error = Mistake;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        visitor.visit_string(self.one()?)
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        visitor.visit_bool(self.0.is_empty() || self.parsed("true or false")?)
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        visitor.visit_f64(self.parsed("a number")?)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        if self.0.is_empty() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        visitor.visit_seq(SeqDeserializer::new(self.0.into_iter()))
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value, Mistake> {
        visitor.visit_enum(self.one()?.into_deserializer())
    }

    serde::forward_to_deserialize_any! {
        i8 i16 i32 i64 u8 u16 u32 u64 f32 char str string bytes byte_buf unit unit_struct newtype_struct tuple
        tuple_struct map struct identifier ignored_any
    }
}
