//! Takes subjects as many at a time as fit in memory.

use std::ops::Range;
use std::sync::{Mutex, mpsc};
use std::thread;

use anyhow::Result;

use super::WAVE_STEPS;
use crate::engine::Engine;
use crate::jobs::setup::runs_of_steps;

/// A wave keeps a GPU waiting more than half the time, so several take turns at it, each with threads of its own.
const MOST_AT_ONCE: usize = 4;
const LEAST_THREADS: usize = 2;

/// Runs `work` on each wave, given each subject's steps.
pub fn in_waves<T: Send>(
    engine: &Engine,
    steps: impl ExactSizeIterator<Item = usize>,
    progress: &dyn Fn(f64),
    work: impl Fn(&Engine, Range<usize>, &dyn Fn(f64)) -> Result<Vec<T>> + Sync,
) -> Result<Vec<T>> {
    let (count, waves) = (steps.len() as f64, runs_of_steps(steps, WAVE_STEPS));
    let at_once = (rayon::current_num_threads() / LEAST_THREADS).min(MOST_AT_ONCE).min(waves.len());
    if engine.is_gpu() && at_once > 1 {
        return side_by_side(engine, &waves, at_once, progress, &|engine, wave| work(engine, wave, &|_| {}));
    }
    let mut results = Vec::new();
    for wave in waves {
        results.extend(work(engine, wave.clone(), &|share| {
            progress((wave.start as f64 + share * wave.len() as f64) / count)
        })?);
    }
    Ok(results)
}

/// Each pool has an engine of its own, and takes the next wave when it has finished one.
fn side_by_side<T: Send>(
    engine: &Engine,
    waves: &[Range<usize>],
    pools: usize,
    progress: &dyn Fn(f64),
    work: &(impl Fn(&Engine, Range<usize>) -> Result<Vec<T>> + Sync),
) -> Result<Vec<T>> {
    let queue = Mutex::new(waves.iter().cloned());
    let next = || queue.lock().expect("taking a wave does not panic").next();
    let mut done = thread::scope(|scope| {
        let (sender, receiver) = mpsc::channel();
        for _ in 0..pools {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(rayon::current_num_threads() / pools).build()?;
            let (sender, engine) = (sender.clone(), engine.fork());
            // The receiver is dropped at the first error, which ends every loop.
            let take_waves =
                move || std::iter::from_fn(next).all(|wave| sender.send((wave.start, work(&engine, wave))).is_ok());
            scope.spawn(move || pool.install(take_waves));
        }
        drop(sender);
        let each = (1..).zip(receiver).map(|(finished, (start, results))| {
            progress(f64::from(finished) / waves.len() as f64);
            Ok((start, results?))
        });
        each.collect::<Result<Vec<_>>>()
    })?;
    done.sort_by_key(|(start, _)| *start);
    Ok(done.into_iter().flat_map(|(_, results)| results).collect())
}

#[test]
fn waves_that_run_side_by_side_keep_their_order_and_their_errors() {
    let engine = Engine::cpu(std::sync::Arc::new(crate::engine::Silent));
    let waves: Vec<_> = (0..50).map(|wave| 2 * wave..2 * wave + 2).collect();
    let all = side_by_side(&engine, &waves, 2, &|_| {}, &|_, wave| Ok(wave.collect()));
    assert_eq!(all.unwrap(), Vec::from_iter(0..100));
    let failing =
        |_: &Engine, wave: Range<usize>| if wave.start == 20 { Err(anyhow::anyhow!("lost")) } else { Ok(vec![0]) };
    assert_eq!(side_by_side(&engine, &waves, 2, &|_| {}, &failing).unwrap_err().to_string(), "lost");
}
