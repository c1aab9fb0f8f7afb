// The delta rule, one lever of one vector a thread. Twin: `src/model/experts/delta.rs`.

const LEAST_CHANCE = 1e-30;
// At a small rate, f32 would round away much of each update. So Q is summed as a wide total, in units of 1 / SCALE.
const SCALE = 4096.0;

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if launch.first_job + id.x >= launch.end_job {
        return;
    }
    let job = jobs[launch.first_job + id.x];
    let rate = job.parameters.x;
    let kept = job.parameters.y;
    let initial = job.parameters.zw;
    let start = state[job.cursor];
    let end = min(start + launch.budget, job.step_count);
    var total = Total(recall(job.state), recall(job.state + 1u));
    // Q and 1 - Q again, each to its own relative accuracy, for their logarithms near 0 and 1.
    var chances = vec2f(recall(job.state + 2u), recall(job.state + 3u));
    for (var index = start; index < end; index++) {
        let flags = cell(job, FLAGS, index);
        if index == 0u || has(flags, RESET) {
            total = add_to_total(Total(), initial.x * SCALE);
            chances = initial;
        }
        let q = (total.whole + total.fraction) / SCALE;
        record(job, index, job.lever, q);
        if has(flags, LEARNED) && choice_of(flags) == job.lever {
            let outcome = select(vec2f(0.0, 1.0), vec2f(1.0, 0.0), has(flags, REWARDED));
            let chance = select(dot(chances, outcome), dot(vec2f(q, 1.0 - q), outcome), abs(q - 0.5) < 0.45);
            record(job, index, 2u, log(max(chance, LEAST_CHANCE)));
            total = add_to_total(total, rate * (outcome.x - q) * SCALE);
            chances = kept * chances + rate * outcome;
        }
    }
    state[job.cursor] = end;
    remember(job.state, total.whole);
    remember(job.state + 1u, total.fraction);
    remember(job.state + 2u, chances.x);
    remember(job.state + 3u, chances.y);
    report(end == job.step_count, end - start);
}
