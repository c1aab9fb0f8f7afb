// Bayes' rule over sources that favour their own colour, one vector a thread. Twin: `src/model/experts/ponds.rs`.
//
// The state is each source's log-belief, then each colour's count. The job's constants are the log-prior.

const MOST_SOURCES = 8u;

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if launch.first_job + id.x >= launch.end_job {
        return;
    }
    let job = jobs[launch.first_job + id.x];
    let concentration = job.parameters.x;
    let count_weight = job.parameters.y;
    let log_floor = job.parameters.z;
    let step_cost = 3u * job.options + 4u;
    let start = state[job.cursor];
    let end = min(start + launch.budget / step_cost + 1u, job.step_count);
    var logs: array<f32, MOST_SOURCES>;
    var counts: array<f32, MOST_SOURCES>;
    for (var source = 0u; source < job.options; source++) {
        logs[source] = recall(job.state + source);
        counts[source] = recall(job.state + MOST_SOURCES + source);
    }
    for (var index = start; index < end; index++) {
        let flags = cell(job, FLAGS, index);
        var favourite = 0u;
        for (var source = 0u; source < job.options; source++) {
            if index == 0u || has(flags, RESET) {
                logs[source] = number(job.constants + source);
                counts[source] = 0.0;
            }
            if has(flags, HAS_DRAW) && draw_of(flags) == source {
                let seen = count_weight * counts[source];
                let excess = (concentration - 1.0) / (seen + 1.0);
                logs[source] += select(log((seen + concentration) / (seen + 1.0)), log_one_plus(abs(excess)), excess >= 0.0);
                counts[source] += 1.0;
            }
            favourite = select(favourite, source, logs[source] > logs[favourite]);
        }
        let peak = logs[favourite];
        var others = 0.0;
        for (var source = 0u; source < job.options; source++) {
            others += select(small_exp(logs[source] - peak), 0.0, source == favourite);
        }
        let log_total = log_one_plus(others);
        for (var source = 0u; source < job.options; source++) {
            record(job, index, source, (logs[source] - peak) - log_total);
            // Carried from the peak, so that beliefs above the floor take up no rounding from the normaliser.
            logs[source] = max(logs[source] - peak, log_floor + log_total);
        }
    }
    state[job.cursor] = end;
    for (var source = 0u; source < job.options; source++) {
        remember(job.state + source, logs[source]);
        remember(job.state + MOST_SOURCES + source, counts[source]);
    }
    report(end == job.step_count, (end - start) * step_cost);
}
