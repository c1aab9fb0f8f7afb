//! Saves a summary's tables as their bytes, which is many times faster than cell by cell.

use ciborium::Value;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serializer};

use crate::math::mass::Mass;

pub fn serialize<S: Serializer>(tables: &[Vec<Mass>], to: S) -> Result<S::Ok, S::Error> {
    to.collect_seq(tables.iter().map(|table| Value::Bytes(bytemuck::cast_slice(table).into())))
}

pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<Vec<Mass>>, D::Error> {
    let table = |value: Value| {
        let bytes = value.into_bytes().map_err(|_| D::Error::custom("a table is not bytes"))?;
        Ok(bytes.chunks_exact(size_of::<Mass>()).map(bytemuck::pod_read_unaligned).collect())
    };
    Vec::<Value>::deserialize(from)?.into_iter().map(table).collect()
}
