//! Statistics on finished fits.

pub mod criteria;
pub mod curves;
pub mod selection;
