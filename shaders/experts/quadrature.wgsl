// A hypothesis is a node: one reward probability. Twin: `changepoint/quadrature.rs`.
// The fourth parameter counts the nodes. Table: their chances of a failure and a reward. Constants: their prior.

fn hypotheses(job: Job, presses: u32) -> u32 {
    return select(u32(job.parameters.w), 0u, presses == 0u);
}

fn chances(job: Job, block: Block, node: u32) -> mat2x4f {
    let lose = vec4f(number(job.table + 2u * node) * block.boost);
    let win = vec4f(number(job.table + 2u * node + 1u) * block.boost);
    return mat2x4f(select(lose, win, block.rewards[0] > vec4f()), select(lose, win, block.rewards[1] > vec4f()));
}

fn four_births(first: u32) -> vec4f {
    return vec4f(narrow(births[first]), narrow(births[first + 1u]), narrow(births[first + 2u]), narrow(births[first + 3u]));
}

// Horner's rule: each birth is multiplied by the chances from its own press on.
fn carried(before: f32, born: vec4f, chance: vec4f) -> f32 {
    return ((((before + born.x) * chance.x + born.y) * chance.y + born.z) * chance.z + born.w) * chance.w;
}

fn absorb(job: Job, block: Block, thread: u32) {
    let born = mat2x4f(four_births(0u), four_births(4u));
    for (var node = thread; node < u32(job.parameters.w); node += WORKGROUP) {
        let place = job.state + 2u * node;
        let chance = chances(job, block, node);
        let prior = Wide(number(job.constants + 2u * node), i32(number(job.constants + 2u * node + 1u)));
        let fresh = wide_product(prior, wide(carried(carried(0.0, born[0], chance[0]), born[1], chance[1]), 0));
        remember_wide(place, wide_sum(wide_product(recall_wide(place), survival), fresh));
    }
}
