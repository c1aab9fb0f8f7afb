//! One seed, and a stream for each unit of work, so that results never depend on the thread count.

use rand::SeedableRng;
pub use rand_chacha::ChaCha8Rng as Stream;

/// The stream of the `index`th unit of work done for `purpose`.
pub fn stream(seed: u64, purpose: &str, index: u64) -> Stream {
    let mut key = blake3::Hasher::new();
    key.update(&seed.to_le_bytes()).update(&index.to_le_bytes()).update(purpose.as_bytes());
    Stream::from_seed(key.finalize().into())
}
