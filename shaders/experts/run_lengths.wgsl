// Hypothesis j is the run that began at the lever's j-th press. Twin: `changepoint/run_lengths.rs`.

fn hypotheses(job: Job, presses: u32) -> u32 {
    return presses;
}

fn chances(job: Job, block: Block, run: u32) -> mat2x4f {
    return chances_of_run(job, block, run, block.boost);
}

fn absorb(job: Job, block: Block, thread: u32) {
    for (var run = thread; run < block.first + AHEAD; run += WORKGROUP) {
        let place = job.state + 2u * run;
        if run < block.first {
            remember_wide(place, wide_product(recall_wide(place), survival));
        } else {
            let product = running_products(chances(job, block, run))[1].w;
            remember_wide(place, wide_product(births[run - block.first], wide(product, 0)));
        }
    }
}
