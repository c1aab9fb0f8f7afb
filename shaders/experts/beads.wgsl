// Log-odds of two jars, one vector a thread. Twin: `src/model/experts/beads.rs`.

const LARGEST_LOGIT = 1e6;

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if launch.first_job + id.x >= launch.end_job {
        return;
    }
    let job = jobs[launch.first_job + id.x];
    let prior_weight = job.parameters.x;
    let evidence_weight = job.parameters.y;
    let start = state[job.cursor];
    let end = min(start + launch.budget, job.step_count);
    var logit = recall(job.state);
    for (var index = start; index < end; index++) {
        let flags = cell(job, FLAGS, index);
        let log_odds = cell_number(job, LOG_ODDS, index);
        let weighted = prior_weight * select(logit, 0.0, has(flags, RESET)) + evidence_weight * log_odds;
        logit = clamp(select(log_odds, weighted, has(flags, HAS_DRAW)), -LARGEST_LOGIT, LARGEST_LOGIT);
        record(job, index, 0u, log_sigmoid(logit));
        record(job, index, 1u, log_sigmoid(-logit));
    }
    state[job.cursor] = end;
    remember(job.state, logit);
    report(end == job.step_count, end - start);
}
