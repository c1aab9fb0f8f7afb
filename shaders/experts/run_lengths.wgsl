// One lever's complete distribution of run lengths. Twin: `changepoint/run_lengths.rs`.
//
// A workgroup runs one (vector, lever), eight of the lever's presses at a time. All threads first forecast those
// presses from the older runs. One thread then filters the eight, with the older runs as one. Last, all threads take
// the new runs in. Parameters: lambda, alpha, beta. State: the weight of the run that began at each press.

const TALLY = 3u;
const PEAKS = vec4(false);
const AHEAD = 8u;
const LOW = vec4u(0u, 1u, 2u, 3u);
const HIGH = vec4u(4u, 5u, 6u, 7u);

// Eight presses. Those past the lever's last stand for a reward that is never learned from.
struct Block {
    first: u32,
    // 1 for a reward.
    rewards: mat2x4f,
    // The lever's rewards before the block, and those within it before each press.
    wins_before: u32,
    wins: mat2x4f,
    // Multiplies every chance, so that a product of eight stays in range.
    boost: f32,
}

// The weight of the run that begins at each press, and the factor of the older runs, at the block's end and
// before their boosted chances are multiplied in.
var<workgroup> births: array<Wide, AHEAD>;
var<workgroup> survival: Wide;
// The reward probability before each press, if nothing has changed since the last.
var<workgroup> means: array<f32, AHEAD>;
// What other threads work out for the one that filters, and take from it.
var<workgroup> press_odds: array<Odds, AHEAD>;
var<workgroup> evidences: array<f32, AHEAD>;

fn wins_before(job: Job, press: u32) -> u32 {
    return cell(job, PRESS_WINS, job.first_press + press) >> AHEAD;
}

fn sums_before(x: vec4f) -> vec4f {
    return vec4f(0.0, x.x, x.x + x.y, x.x + x.y + x.z);
}

fn block_at(job: Job, first: u32) -> Block {
    // A block past the lever's last press reads that press's entry, one step on.
    let past = u32(first == job.press_count);
    var entry = 255u;
    if job.press_count > 0u {
        entry = cell(job, PRESS_WINS, job.first_press + first - past);
    }
    let earlier = (entry >> AHEAD) + (entry & past);
    let bits = vec4u(entry | (255u * past));
    let rewards = mat2x4f(vec4f((bits >> LOW) & vec4u(1u)), vec4f((bits >> HIGH) & vec4u(1u)));
    let wins = mat2x4f(sums_before(rewards[0]), sums_before(rewards[1]) + dot(rewards[0], vec4f(1.0)));
    let boost = power_of_two(exponents_of(vec4f(f32(first) + 200.0)).x / 2);
    return Block(first, rewards, earlier, wins, boost);
}

// Equation 16, for a run with these rewards and presses behind it at each of four presses.
fn run_chances(job: Job, rewards: vec4f, wins: vec4f, presses: vec4f) -> vec4f {
    let same = select(job.parameters.z + (presses - wins), job.parameters.y + wins, rewards > vec4f(0.0));
    return same / ((job.parameters.y + job.parameters.z) + presses);
}

// The chances of the run that begins at a press of the block, or before it; 1 until it begins.
fn chances_of_run(job: Job, block: Block, first_press: u32) -> mat2x4f {
    let wins = f32(i32(block.wins_before) - i32(wins_before(job, first_press)));
    let near = vec4f(vec4i(block.first + LOW) - i32(first_press));
    let far = near + 4.0;
    return mat2x4f(
        select(vec4f(1.0), block.boost * run_chances(job, block.rewards[0], wins + block.wins[0], max(near, vec4f())), near >= vec4f()),
        select(vec4f(1.0), block.boost * run_chances(job, block.rewards[1], wins + block.wins[1], max(far, vec4f())), far >= vec4f()),
    );
}

fn running_products(x: mat2x4f) -> mat2x4f {
    let near = vec4f(x[0].x, x[0].x * x[0].y, x[0].x * x[0].y * x[0].z, (x[0].x * x[0].y) * (x[0].z * x[0].w));
    let far = vec4f(x[1].x, x[1].x * x[1].y, x[1].x * x[1].y * x[1].z, (x[1].x * x[1].y) * (x[1].z * x[1].w));
    return mat2x4f(near, far * near.w);
}

// Equations 14 and 15 for the block's presses, given the older runs' forecast.
fn filter_block(job: Job, block: Block, forecast: Tally) {
    var totals = forecast;
    var rewards = block.rewards;
    var wins = block.wins;
    var kept = array<Wide, AHEAD>();
    // The older runs' weight, and that of the run which begins at each press.
    var older = 1.0;
    var newer = mat2x4f();
    var total_before = forecast[2].x;
    for (var t = 0u; t < AHEAD; t++) {
        let total = totals[t / 4u][t % 4u];
        let older_chance = total / max(total_before * block.boost, 1e-37);
        let reward = vec4f(rewards[t / 4u][t % 4u]);
        let won = wins[t / 4u][t % 4u];
        let ages = mat2x4f(max(f32(t) - vec4f(LOW), vec4f()), max(f32(t) - vec4f(HIGH), vec4f()));
        let near = run_chances(job, reward, max(won - wins[0], vec4f()), ages[0]);
        let far = run_chances(job, reward, max(won - wins[1], vec4f()), ages[1]);
        let fresh = run_chances(job, reward, vec4f(), vec4f()).x;
        let chance = older * older_chance + dot(newer[0], near) + dot(newer[1], far);
        means[t] = select(1.0 - chance, chance, reward.x > 0.0);

        let odds = press_odds[t];
        let evidence = odds.stay * chance + odds.change * fresh;
        evidences[t] = evidence;
        let factor = odds.stay / evidence;
        older *= older_chance * factor;
        newer = mat2x4f(newer[0] * near, newer[1] * far) * factor;
        newer[t / 4u][t % 4u] = odds.change * fresh / evidence;
        total_before = total;
        births[t] = wide(odds.change / (evidence * block.boost), 0);
        kept[t] = wide_product(wide_exp2(odds.log2_stay), Wide(1.0 / (evidence * block.boost), 0));
    }
    var later = Wide(1.0, 0);
    for (var t = i32(AHEAD) - 1; t >= 0; t--) {
        births[t] = wide_product(births[t], later);
        later = wide_product(later, kept[t]);
    }
    survival = later;
}

// Takes in `births` and `survival`.
fn absorb(job: Job, block: Block, thread: u32) {
    for (var run = thread; run < block.first + AHEAD; run += WORKGROUP) {
        let place = job.state + 2u * run;
        if run < block.first {
            remember_wide(place, wide_product(recall_wide(place), survival));
        } else {
            let product = running_products(chances_of_run(job, block, run))[1].w;
            remember_wide(place, wide_product(births[run - block.first], wide(product, 0)));
        }
    }
}

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let job = jobs[launch.first_job + group.x];
    var first = load_cursor(job, thread);
    var spent = 0u;
    // The steps after the lever's last press need one more forecast.
    while first <= job.press_count && spent < launch.budget {
        let block = block_at(job, first);
        if thread < AHEAD {
            press_odds[thread] = odds_over(job.parameters.x, press_since(job, first + thread));
        }
        var own = Tally();
        for (var run = thread; run < first; run += WORKGROUP) {
            let weight = recall_wide(job.state + 2u * run);
            let products = running_products(chances_of_run(job, block, run));
            let plain = narrow(weight);
            own = Tally(own[0] + plain * products[0], own[1] + plain * products[1], own[2] + vec4f(plain, 0.0, 0.0, 0.0));
            remember_wide(job.state + 2u * run, wide(weight.mantissa * products[1].w, weight.exponent));
        }
        let forecast = reduce(thread, own);
        if thread == 0u {
            filter_block(job, block, forecast);
        }
        workgroupBarrier();

        if thread < AHEAD && first + thread < job.press_count {
            record(job, press_step(job, first + thread), 2u, log(evidences[thread]));
        }
        let start = steps_through(job, first);
        let end = steps_through(job, first + AHEAD);
        for (var index = start + thread; index < end; index += WORKGROUP) {
            let mean = means[cell(job, RANK + job.lever, index) - first];
            record(job, index, job.lever, value_after(job.parameters.xyz, mean, cell_number(job, SINCE + job.lever, index)));
        }
        if first + AHEAD <= job.press_count {
            absorb(job, block, thread);
        }
        first += AHEAD;
        spent += 56u + (4u * first + end - start) / WORKGROUP;
    }
    leave(job, thread, first, first > job.press_count, spent);
}
